# SPLITKQ_TEST_DEPENDENCIES
# What only `make check` needs. The library builds without any of it.
AC_DEFUN([SPLITKQ_TEST_DEPENDENCIES], [
PKG_PROG_PKG_CONFIG
PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "x$have_criterion" = xyes])
])
