/* kevent() takes at most 6 KB of its caller's stack, so that it fits in the smallest thread's. */
#include "support/support.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

SUITE(stack);

enum { MOST_BYTES = 6 * 1024, STACK_SIZE = 256 * 1024, PAINT = 0xa5, DEPTH = 4 };

static struct measured_call {
    int queue;
    const struct kevent *change; /* or NULL, to wait */
    int result;
    const unsigned char *top;
} call;

static unsigned char *stack;
static long deepest;
static int queues[DEPTH];

static void *make_call(void *unused)
{
    static struct kevent events[16];

    call.top = __builtin_frame_address(0);
    if (call.change != NULL)
        call.result = kevent(call.queue, call.change, 1, NULL, 0, NULL);
    else
        call.result = kevent(call.queue, NULL, 0, events, COUNT_OF(events), &patience);

    /* Here, because ending the thread takes stack too. */
    const unsigned char *lowest = stack;
    while (*lowest == PAINT)
        lowest++;
    deepest = call.top - lowest > deepest ? call.top - lowest : deepest;
    return unused;
}

static pthread_t start_call(int queue, const struct kevent *change)
{
    pthread_attr_t attributes;
    pthread_t thread;

    call = (struct measured_call){.queue = queue, .change = change};
    memset(stack, PAINT, STACK_SIZE);
    pthread_attr_init(&attributes);
    cr_assert_eq(pthread_attr_setstack(&attributes, stack, STACK_SIZE), 0);
    cr_assert_eq(pthread_create(&thread, &attributes, make_call, NULL), 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static void finish_call(pthread_t thread, const char *what)
{
    pthread_join(thread, NULL);
    cr_assert(call.result >= (call.change == NULL), "%s gave %d", what, call.result);
    cr_assert(deepest <= MOST_BYTES, "%s took %ld bytes", what, deepest);
}

static void measure_change(uintptr_t ident, int filter, int flags, unsigned int fflags)
{
    const struct kevent change = make_change(ident, filter, flags, fflags, 1);
    finish_call(start_call(queues[0], &change), "a change");
}

/* The innermost kqueue is evaluated from a sleep on the outermost, and then collected. */
#define MEASURE_EVENT(cause)                                                                       \
    do {                                                                                           \
        struct kevent events_[16];                                                                 \
        pthread_t thread_ = start_call(queues[DEPTH - 1], NULL);                                   \
        sleep_until(uptime() + 2 * MS);                                                            \
        cause;                                                                                     \
        finish_call(thread_, #cause);                                                              \
        finish_call(start_call(queues[0], NULL), #cause);                                          \
        collect(queues[0], events_, COUNT_OF(events_));                                            \
    } while (0)

static void prepare(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
    needs(false, "this build has larger frames");
#endif
    stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(stack != MAP_FAILED);
    for (int i = 0; i < DEPTH; i++) {
        queues[i] = must(kqueue());
        if (i > 0)
            change_on(queues[i], queues[i - 1], EVFILT_READ, EV_ADD, 0, 0);
    }
}

Test(stack, files_and_directories)
{
    const unsigned int notes = NOTE_WRITE | NOTE_RENAME | NOTE_DELETE | NOTE_ATTRIB | NOTE_LINK;

    prepare();
    must(mkdir("directory", 0700));
    int directory = must(open("directory", O_RDONLY));
    int file = make_file("directory/file", 0);

    measure_change(0, EVFILT_FS, EV_ADD | EV_DISABLE, 0);
    measure_change(directory, EVFILT_VNODE, EV_ADD | EV_CLEAR, notes);
    measure_change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, notes);
    measure_change(file, EVFILT_READ, EV_ADD | EV_ONESHOT, 0);
    MEASURE_EVENT(must(pwrite(file, "x", 1, 0)));
    MEASURE_EVENT(must(rename("directory/file", "file")));
    MEASURE_EVENT(must(rename("directory", "renamed")));
    MEASURE_EVENT(must(unlink("file")));
    MEASURE_EVENT(must(rmdir("renamed")));
    measure_change(file, EVFILT_VNODE, EV_ADD, NOTE_OPEN);
    measure_change(file, EVFILT_VNODE, EV_DELETE, 0);
    cr_log_info("%ld bytes", deepest);
}

Test(stack, descriptors_and_a_rebuild)
{
    prepare();
    struct pair sockets = tcp_pair();
    struct pair stale = unix_pair();
    int counter = must(eventfd(0, 0));
    int listener = unix_listener("listener");
    int copy = must(fcntl(stale.ours, F_DUPFD, 200));

    measure_change(counter, EVFILT_READ, EV_ADD | EV_ONESHOT, 0);
    MEASURE_EVENT(must(eventfd_write(counter, 5)));
    measure_change(listener, EVFILT_READ, EV_ADD | EV_ONESHOT, 0);
    MEASURE_EVENT(connect_unix(must(socket(AF_UNIX, SOCK_STREAM, 0)), "listener"));

    measure_change(copy, EVFILT_READ, EV_ADD, 0);
    must(syscall(SYS_close, copy));
    expect_failure(submit(queues[0], make_change(copy, EVFILT_READ, EV_ENABLE, 0, 0)), EBADF);
    measure_change(sockets.ours, EVFILT_READ, EV_ADD | EV_CLEAR, NOTE_LOWAT);
    MEASURE_EVENT((put(stale.theirs, 1), reset(sockets.theirs)));
    cr_log_info("%ld bytes", deepest);
}

static void wait_to_be_killed(void)
{
    pause();
}

Test(stack, processes_signals_and_timers)
{
    sigset_t only;

    prepare();
    pid_t child = start_child(wait_to_be_killed);
    measure_change(child, EVFILT_PROC, EV_ADD, NOTE_EXIT);
    MEASURE_EVENT((kill(child, SIGKILL), wait_status(child)));

    measure_change(1, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0);
    MEASURE_EVENT((void)0);

    /* Blocked, as a handler's frame is the kernel's doing. */
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    measure_change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0);
    MEASURE_EVENT(must(sigqueue(getpid(), SIGUSR1, (union sigval){0})));
    measure_change(SIGUSR1, EVFILT_SIGNAL, EV_DELETE, 0);
    cr_log_info("%ld bytes", deepest);
}
