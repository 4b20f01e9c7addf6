/* Steps that send signals and fork. */
#include "model/steps.h"

#include <sys/prctl.h>

static const int signals[] = {SIGUSR1, SIGUSR2, SIGWINCH};
static bool is_handled[NSIG];
static volatile sig_atomic_t handler_calls;

/* The one child, which keeps files open until a later step lets it go. */
static struct {
    pid_t pid;
    int line;
    int file_count;
    struct file *files[MOST_SLOTS];
} child;

static void count_call(int number)
{
    (void)number;
    handler_calls++;
}

static void set_disposition(int number)
{
    struct sigaction action = {.sa_handler = number == SIGWINCH ? SIG_DFL : SIG_IGN};

    is_handled[number] = one_in(2);
    if (is_handled[number])
        action.sa_handler = count_call;
    note("sigaction(%d, %s)", number, is_handled[number] ? "a handler" : "no handler");
    verify_call(sigaction(number, &action, NULL));
}

void process_start(void)
{
    signal(SIGPIPE, SIG_IGN);
    for (int i = 0; i < COUNT_OF(signals); i++)
        set_disposition(signals[i]);
}

int pick_signal(void)
{
    return ONE_OF(signals);
}

/* Aimed at this thread, so that it has arrived by the next step. */
void step_raise(void)
{
    int number = pick_signal();

    note("raise(%d)", number);
    handler_calls = 0;
    verify_call(raise(number));
    verify(handler_calls == is_handled[number], "the handler ran %d times", (int)handler_calls);
    model_raise(number);
}

/* Without the overrides, a new disposition goes unseen for a while. */
void step_set_disposition(void)
{
    if (linkage().sees_sigaction)
        set_disposition(pick_signal());
}

/* None of this may show in the parent. */
static void meddle(bool closes)
{
    struct kevent event;
    int own = kqueue();

    for (int number = 0; number < MOST_NUMBERS; number++) {
        if (model.files[number] == NULL || model.files[number]->kind == QUEUE)
            continue;
        require(submit(own, make_change((uintptr_t)number, EVFILT_READ, EV_ADD, 0, 0)) == 0);
        require(!closes || close(number) == 0);
    }
    require(raise(pick_signal()) == 0);
    require(kevent(own, NULL, 0, &event, 1, &at_once) >= 0);
}

static _Noreturn void be_child(int line, bool closes)
{
    char byte = 0;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 0; number < MOST_NUMBERS; number++) {
        if (model.files[number] != NULL && model.files[number]->kind == QUEUE)
            require(kevent(number, NULL, 0, NULL, 0, &at_once) == -1 && errno == EBADF);
    }
    meddle(closes);
    require(write(line, &byte, 1) == 1 && read(line, &byte, 1) == 1);
    _exit(0);
}

static void end_child(void)
{
    note("the child exits");
    verify_call(write(child.line, "", 1));
    verify(wait_status(child.pid) == 0, "the child failed");
    close(child.line);
    child.pid = 0;
    while (child.file_count > 0)
        model_release(child.files[--child.file_count]);
    measure_space();
}

void process_finish(void)
{
    if (child.pid != 0)
        end_child();
}

/* Clear of the numbers that other steps close and overwrite. */
static int move_aside(int number)
{
    int moved = fcntl(number, F_DUPFD, MOST_NUMBERS / 2);

    verify_call(moved);
    close(number);
    return moved;
}

void step_fork(void)
{
    bool closes = one_in(3);
    int line[2];
    char byte;

    if (child.pid != 0) {
        end_child();
        return;
    }
    note("fork(); the child %s its descriptors", closes ? "closes" : "keeps");
    verify_call(socketpair(AF_UNIX, SOCK_STREAM, 0, line));
    verify_call(child.pid = fork());
    if (child.pid == 0)
        be_child(line[1], closes);
    close(line[1]);
    child.line = move_aside(line[0]);
    verify(read(child.line, &byte, 1) == 1, "the child failed");
    for (int number = 0; number < MOST_NUMBERS && !closes; number++) {
        struct file *file = model.files[number];

        if (file != NULL && file->kind != QUEUE) {
            file->references++;
            child.files[child.file_count++] = file;
        }
    }
}
