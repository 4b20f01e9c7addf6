# SPLITKQ_LOCK_FREE_ATOMICS
# Signal handlers update 64-bit words. Where that takes a lock, a handler that interrupts the
# lock's holder would wait for ever.
AC_DEFUN([SPLITKQ_LOCK_FREE_ATOMICS], [
AC_CACHE_CHECK([whether 64-bit atomics are lock-free], [splitkq_cv_lock_free_atomics],
    [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
_Static_assert(__atomic_always_lock_free(8, 0), "");
]])], [splitkq_cv_lock_free_atomics=yes], [splitkq_cv_lock_free_atomics=no])])
AS_IF([test "x$splitkq_cv_lock_free_atomics" != xyes],
    [AC_MSG_ERROR([splitkq needs lock-free 64-bit atomics, which its signal handlers use.
If your processor has them, name it in CFLAGS: for example -march=armv7-a or -march=i686.])])
])
