AC_INIT([consumer], [1])
AC_PROG_CC
AC_PROG_CXX

PKG_CHECK_MODULES([SPLITKQ], [splitkq])
PKG_CHECK_MODULES_STATIC([SPLITKQ_STATIC], [splitkq])
SPLITKQ_STATIC_LIBS=$(echo "$SPLITKQ_STATIC_LIBS" | sed 's/-lsplitkq/-l:libsplitkq.a/')

# The probes by which a portable program chooses kqueue.
CPPFLAGS="$CPPFLAGS $SPLITKQ_CFLAGS"
LIBS="$SPLITKQ_LIBS $LIBS"
AC_CHECK_HEADER([sys/event.h], [], [AC_MSG_ERROR([no sys/event.h])])
AC_CHECK_FUNCS([kqueue kevent], [], [AC_MSG_ERROR([no kqueue])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
