AC_INIT([consumer], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_PROG_CC
LT_INIT([disable-static])

PKG_CHECK_MODULES([SPLITKQ], [splitkq])
PKG_CHECK_MODULES([SPLITKQ_LIBRARY], [splitkq-library])
PKG_CHECK_MODULES_STATIC([SPLITKQ_STATIC], [splitkq])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
