# SPLITKQ_TEST_DEPENDENCIES
# What only `make check` needs. The library builds without any of it.
AC_DEFUN([SPLITKQ_TEST_DEPENDENCIES], [
dnl Without the second argument, newer versions of this macro stop when there is no pkg-config.
PKG_PROG_PKG_CONFIG([0.9.0], [:])
PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "x$have_criterion" = xyes])

dnl AC_PROG_CXX would have libtool insist that the compiler works.
AC_ARG_VAR([CXX], [C++ compiler command, for the tests only])
AC_ARG_VAR([CXXFLAGS], [C++ compiler flags])
dnl From the C compiler's family, so that the two agree on a sanitizer's runtime.
AS_CASE([$CC], [*clang*], [splitkq_cxx=clang++], [splitkq_cxx=g++])
AC_CHECK_TOOLS([CXX], [$splitkq_cxx c++])
])
