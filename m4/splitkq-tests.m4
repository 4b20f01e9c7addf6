# SPLITKQ_TEST_DEPENDENCIES
# What only `make check` needs. The library builds without any of it.
AC_DEFUN([SPLITKQ_TEST_DEPENDENCIES], [
dnl Without the second argument, newer versions of this macro stop when there is no pkg-config.
PKG_PROG_PKG_CONFIG([0.9.0], [:])
AC_ARG_ENABLE([bundled-runner],
    [AS_HELP_STRING([--enable-bundled-runner],
        [run the tests with a small stand-in for Criterion, as on musl or when cross-compiling])])
AS_IF([test "x$enable_bundled_runner" = xyes],
    [have_criterion=yes],
    [PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])])
AM_CONDITIONAL([BUNDLED_RUNNER], [test "x$enable_bundled_runner" = xyes])
AM_CONDITIONAL([HAVE_CRITERION], [test "x$have_criterion" = xyes])

dnl Before glibc 2.34, message queues and timers are in a library of their own.
splitkq_saved_LIBS=$LIBS
LIBS=
AC_SEARCH_LIBS([mq_open], [rt])
AC_SUBST([TEST_LIBC_PARTS], [$LIBS])
LIBS=$splitkq_saved_LIBS

dnl AC_PROG_CXX would have libtool insist that the compiler works.
AC_ARG_VAR([CXX], [C++ compiler command, for the tests only])
AC_ARG_VAR([CXXFLAGS], [C++ compiler flags])
dnl From the C compiler's family, so that the two agree on a sanitizer's runtime.
dnl This system's own is no use beside a cross compiler, or beside musl's wrapper for gcc.
AS_CASE([$CC], [*musl-gcc*], [splitkq_cxx=], [*clang*], [splitkq_cxx='clang++ c++'],
    [splitkq_cxx="${ac_tool_prefix}g++ ${ac_tool_prefix}c++"])
AC_CHECK_PROGS([CXX], [$splitkq_cxx])
])
