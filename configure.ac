AC_PREREQ([2.69])
AC_INIT([splitkq], [0.2.0])
AC_CONFIG_SRCDIR([include/sys/event.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_SYS_LARGEFILE
AC_PROG_AWK
AC_PROG_LN_S
AM_PROG_AR
LT_INIT
PKG_INSTALLDIR

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([splitkq is for Linux; the BSDs have kqueue already])])
SPLITKQ_LOCK_FREE_ATOMICS

# Before glibc 2.34 these are in libraries of their own.
splitkq_saved_LIBS=$LIBS
LIBS=
AC_SEARCH_LIBS([dlsym], [dl])
AC_SEARCH_LIBS([pthread_testcancel], [pthread])
AC_SUBST([LIBC_PARTS], [$LIBS])
LIBS=$splitkq_saved_LIBS

SPLITKQ_LINK_FLAGS

AC_ARG_ENABLE([libkqueue-names],
    [AS_HELP_STRING([--enable-libkqueue-names],
        [also install libkqueue.pc, kqueue/sys/event.h and a -lkqueue link name])])
AM_CONDITIONAL([LIBKQUEUE_NAMES], [test "x$enable_libkqueue_names" = xyes])

SPLITKQ_TEST_DEPENDENCIES

AC_CONFIG_FILES([Makefile lib/splitkq.pc lib/splitkq-base.pc lib/splitkq-library.pc
    lib/link/splitkq-config.cmake lib/link/splitkq-config-version.cmake])
AM_COND_IF([LIBKQUEUE_NAMES], [AC_CONFIG_FILES([lib/libkqueue.pc])])
AC_OUTPUT
