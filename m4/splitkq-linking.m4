# SPLITKQ_LINK_FLAGS
# The flags that the pkg-config modules and the CMake package hand to those who link splitkq.
AC_DEFUN([SPLITKQ_LINK_FLAGS], [
AC_REQUIRE([AC_PROG_CPP])

# Keeps the library in a program that does not call it itself; see lib/hook/keep.c.
AC_SUBST([KEEP_FLAGS], ['-Wl,-u,skq_keep -lkeep-splitkq'])

# Brings a library's own signal calls to splitkq when the program that loads it does not link us.
WRAP_FLAGS=-Wl,--wrap=sigaction,--wrap=signal,--wrap=__sysv_signal,--wrap=kill
WRAP_FLAGS=$WRAP_FLAGS,--wrap=raise,--wrap=pthread_kill,--wrap=system
AC_SUBST([WRAP_FLAGS])

# Has glibc load splitkq ahead of the library that is linked with it, and so ahead of libc. Before
# 2.32, dlopen() of such a library ends the process on a failed assertion. musl ignores the flag.
AC_CACHE_CHECK([whether libc loads auxiliary libraries], [splitkq_cv_auxiliary],
    [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <sys/types.h>
#if __GLIBC__ * 100 + __GLIBC_MINOR__ < 232
#error
#endif
]])], [splitkq_cv_auxiliary=yes], [splitkq_cv_auxiliary=no])])
AS_IF([test "x$splitkq_cv_auxiliary$enable_shared" = xyesyes],
    [AUXILIARY_FLAGS=-Wl,--auxiliary=libsplitkq.so.0])
AC_SUBST([AUXILIARY_FLAGS])
AM_CONDITIONAL([HAVE_AUXILIARY], [test -n "$AUXILIARY_FLAGS"])

AC_SUBST([CONFIG_STATUS_DEPENDENCIES], ['$(top_srcdir)/lib/base/overrides.h'])
AC_LANG_CONFTEST([AC_LANG_SOURCE([[
#include <limits.h>
#include <sys/types.h>
#define FORWARDED(name) splitkq_wraps #name
#define REPLACED(name) splitkq_wraps #name
#include "$srcdir/lib/base/overrides.h"
]])])
splitkq_wraps=$($CPP $CPPFLAGS $CFLAGS conftest.c |
    $AWK -F '"' '/^splitkq_wraps/ { printf ",--wrap=%s", $[]2 }')
rm -f conftest.c
AS_IF([test -z "$splitkq_wraps"], [AC_MSG_ERROR([cannot read the list of overrides])])

# The linker itself must choose between libstatic-splitkq.a and .so, so -Wl hides that -l from the
# build systems, which would choose for it, and -L from those that would then drop it.
AS_IF([test "x$enable_static" = xyes], [
    STATIC_LINKER_FLAGS="-Wl$splitkq_wraps -Wl,-u,kqueue,-lstatic-splitkq"
    STATIC_FLAGS_BEFORE='-Wl,-L${libdir}'" $STATIC_LINKER_FLAGS"
    STATIC_FLAGS_AFTER=-lreal-splitkq])
AC_SUBST([STATIC_LINKER_FLAGS])
AC_SUBST([STATIC_FLAGS_BEFORE])
AC_SUBST([STATIC_FLAGS_AFTER])
AC_SUBST([enable_shared])
AC_SUBST([enable_static])
AM_CONDITIONAL([STATIC_LIBRARY], [test "x$enable_static" = xyes])
])
