/*
 * Every libc function that the library overrides. The includer defines the two macros:
 *
 *   FORWARDED(name)  the override calls libc's function, which is a member of struct libc
 *   REPLACED(name)   the override does without it
 *
 * configure turns this list into the --wrap flags of a static link. An OVERRIDE() of a name that
 * is missing here does not compile.
 */
FORWARDED(close)
FORWARDED(closedir)
FORWARDED(dup)
FORWARDED(dup2)
FORWARDED(dup3)
FORWARDED(endmntent)
FORWARDED(fclose)
FORWARDED(fcntl)
FORWARDED(freopen)
FORWARDED(pclose)
FORWARDED(shutdown)
REPLACED(close_range)
REPLACED(mq_close)

FORWARDED(fseek)
FORWARDED(fseeko)
FORWARDED(fsetpos)
FORWARDED(lseek)
FORWARDED(rewind)

FORWARDED(kill)
FORWARDED(ppoll)
FORWARDED(pselect)
FORWARDED(pthread_kill)
FORWARDED(pthread_sigmask)
FORWARDED(raise)
FORWARDED(sigaction)
FORWARDED(sigpending)
FORWARDED(sigsuspend)
FORWARDED(sigtimedwait)
FORWARDED(system)
REPLACED(__sysv_signal)
REPLACED(bsd_signal)
REPLACED(sigignore)
REPLACED(siginterrupt)
REPLACED(signal)
REPLACED(sigprocmask)
REPLACED(sigset)
REPLACED(sigwait)
REPLACED(sigwaitinfo)
REPLACED(ssignal)
REPLACED(sysv_signal)

#ifdef __GLIBC__
FORWARDED(__ppoll_chk)
FORWARDED(fcntl64)
FORWARDED(freopen64)
FORWARDED(fseeko64)
FORWARDED(fsetpos64)
FORWARDED(lseek64)
#if __GLIBC_PREREQ(2, 34)
FORWARDED(closefrom)
#if __TIMESIZE == 32
FORWARDED(__fcntl_time64)
FORWARDED(__ppoll64)
FORWARDED(__pselect64)
FORWARDED(__sigtimedwait64)
#if __GLIBC_PREREQ(2, 37)
FORWARDED(__ppoll64_chk)
#endif
#endif
#endif
#else
REPLACED(posix_close)
#ifdef _REDIR_TIME64
FORWARDED(__ppoll_time64)
FORWARDED(__pselect_time64)
FORWARDED(__sigtimedwait_time64)
#endif
#endif

#undef FORWARDED
#undef REPLACED
