/* EVFILT_PROC and EVFILT_PROCDESC. A pidfd tells of the exit, and the connector of the rest. */
#include "filter/connector.h"
#include "filter/exit_status.h"
#include "filter/identity.h"
#include "knote.h"
#include "procfs.h"
#include "set.h"
#include "sys.h"

#include <string.h>

#define CONNECTOR_NOTES ((uint32_t)(NOTE_FORK | NOTE_EXEC | NOTE_TRACK))

struct process {
    struct knote knote;
    struct private_fd pidfd;  /* closed once the process has exited */
    struct identity identity; /* of the program's pidfd, for EVFILT_PROCDESC */
    pid_t pid;
    uint32_t mask; /* under which what happens now is judged */
    uint32_t notes;
    int data; /* the wait status, or the parent under NOTE_CHILD */
    bool has_exited;
    bool uses_connector;
};

static struct process *process_of(struct knote *knote)
{
    return (struct process *)knote;
}

static void begin(struct process *process, pid_t pid)
{
    private_init(&process->pidfd);
    process->pid = pid;
}

static int adopt_pidfd(struct queue *queue, struct process *process, int pidfd)
{
    const struct knote *knote = &process->knote;
    enum source source = knote->id == EVFILT_PROC ? SOURCE_PROC : SOURCE_PROCDESC;

    return skq_private_adopt(queue, &process->pidfd, pidfd, EPOLLIN | EPOLLET,
                             source_token(source, (uint32_t)knote_ident(knote)));
}

/* The entry would outlive the close, as long as the program or a child has the file open. */
static void close_pidfd(struct queue *queue, struct process *process)
{
    int pidfd = private_number(&process->pidfd);

    if (pidfd >= 0)
        sys_epoll_ctl(set_fd(&queue->sets[SET_READ]), EPOLL_CTL_DEL, pidfd, 0, 0);
    skq_private_close(&process->pidfd);
}

static void raise_notes(struct queue *queue, struct process *process, uint32_t notes)
{
    process->notes |= notes;
    if (notes != 0)
        knote_activate(queue, &process->knote);
}

static void record_exit(struct queue *queue, struct process *process)
{
    process->has_exited = true;
    if (process->mask & NOTE_EXIT)
        process->notes |= process->mask & (NOTE_EXIT | NOTE_EXITSTATUS);
    knote_activate(queue, &process->knote);
}

static void look_for_exit(struct queue *queue, struct process *process, bool is_likely)
{
    int pidfd = private_number(&process->pidfd);
    int state = pidfd < 0 ? 0 : sys_poll_now(pidfd, EPOLLIN);

    if (state < 0 ? !is_likely : !(state & EPOLLIN))
        return;
    /* Its last forks and execs belong in the same event. */
    skq_connector_drain(queue);
    process->data = skq_exit_status(pidfd, process->data);
    close_pidfd(queue, process);
    record_exit(queue, process);
}

void skq_pidfd_heard(struct queue *queue, int id, uint32_t ident)
{
    struct knote *knote = knote_find(queue, id, ident);
    if (knote != NULL)
        look_for_exit(queue, process_of(knote), true);
}

static int take_mask(struct queue *queue, struct process *process)
{
    uint32_t mask = process->knote.fflags;
    bool needs_connector = process->knote.id == EVFILT_PROC && (mask & CONNECTOR_NOTES);

    /* A child that was reaped before we saw it has no pidfd, and waits for the connector. */
    if (!needs_connector && process->uses_connector && !process->has_exited &&
        !private_is_open(&process->pidfd))
        needs_connector = true;
    if (needs_connector && !process->uses_connector) {
        int error = skq_connector_join(queue);
        if (error != 0)
            return error;
    } else if (!needs_connector && process->uses_connector) {
        skq_connector_leave(queue);
    }
    process->uses_connector = needs_connector;
    process->mask = mask;
    return 0;
}

static int start_watching(struct queue *queue, struct process *process)
{
    /* What the connector holds happened before the add. */
    skq_connector_drain(queue);
    int error = take_mask(queue, process);
    if (error != 0)
        return error;
    look_for_exit(queue, process, false);
    if (process->has_exited && !(process->mask & NOTE_EXIT))
        return refuse(queue, ESRCH, "the process has exited");
    return 0;
}

static int proc_attach(struct queue *queue, struct knote *knote)
{
    struct process *process = process_of(knote);
    pid_t pid = knote_ident(knote) <= INT_MAX ? (pid_t)knote_ident(knote) : 0;

    begin(process, pid);
    int pidfd = sys_pidfd_open(pid);
    /* EINVAL and ENOENT are for numbers that are no process, such as those of threads. */
    if (pidfd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
        return refuse(queue, ESRCH, "no such process");
    int error = adopt_pidfd(queue, process, pidfd);
    return error != 0 ? error : start_watching(queue, process);
}

static int procdesc_attach(struct queue *queue, struct knote *knote)
{
    struct process *process = process_of(knote);
    int fd = knote_fd(knote);
    struct stat status;
    uint64_t pid = 0;

    begin(process, 0);
    int error = skq_knote_tie_to_descriptor(queue, knote, NO_SET);
    if (error == 0)
        error = skq_identity_learn(&process->identity, fd, &status);
    if (error == 0)
        error = skq_procfs_fd_field(fd, "Pid:", 10, &pid);
    if (error != 0)
        return error == ENODATA ? refuse(queue, EINVAL, "not a pidfd") : error;
    if (knote->fflags & CONNECTOR_NOTES)
        return refuse(queue, EINVAL, "EVFILT_PROCDESC has only NOTE_EXIT");

    process->pid = (pid_t)pid;

    /* A copy, as the read set may have the program's own under EVFILT_READ. */
    error = adopt_pidfd(queue, process, sys_fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return error != 0 ? error : start_watching(queue, process);
}

/* Before Linux 6.9 all pidfds share one inode, so the process is compared too. */
static bool procdesc_is_current(struct queue *queue, struct knote *knote)
{
    const struct process *process = process_of(knote);
    const pid_t reaped = -1;
    uint64_t pid = 0;

    (void)queue;
    if (!identity_holds(&process->identity, knote_fd(knote)))
        return false;
    int error = skq_procfs_fd_field(knote_fd(knote), "Pid:", 10, &pid);
    return error != 0 ? error != ENODATA : (pid_t)pid == process->pid || (pid_t)pid == reaped;
}

static int process_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    struct process *process = process_of(knote);

    (void)change;
    if (knote->id == EVFILT_PROCDESC && !procdesc_is_current(queue, knote))
        return ESTALE;
    skq_connector_drain(queue);
    look_for_exit(queue, process, false);
    int error = take_mask(queue, process);
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static enum verdict process_evaluate(struct queue *queue, struct knote *knote,
                                     struct report *report)
{
    struct process *process = process_of(knote);

    if (process->uses_connector)
        look_for_exit(queue, process, false);
    report->fflags = process->notes;
    if (process->notes & (NOTE_EXIT | NOTE_CHILD))
        report->data = process->data;
    if (process->has_exited)
        report->flags = EV_EOF | EV_ONESHOT;
    if (process->notes != 0)
        return VERDICT_READY;
    return process->has_exited ? VERDICT_GONE : VERDICT_QUIET;
}

static void process_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    (void)queue;
    if (clears)
        process_of(knote)->notes = 0;
}

static void process_detach(struct queue *queue, struct knote *knote)
{
    struct process *process = process_of(knote);

    close_pidfd(queue, process);
    if (process->uses_connector)
        skq_connector_leave(queue);
}

static struct process *find_living(struct queue *queue, pid_t pid)
{
    struct knote *knote = knote_find(queue, EVFILT_PROC, (uint64_t)pid);
    return knote == NULL || process_of(knote)->has_exited ? NULL : process_of(knote);
}

static struct process *make_child(struct queue *queue, const struct process *parent, pid_t pid,
                                  bool unnamed)
{
    struct change change = {
        .ident = (uint64_t)pid,
        .filter = EVFILT_PROC,
        .flags = parent->knote.flags | (unnamed ? EV_ONESHOT : 0),
        .fflags = parent->mask,
        .udata = parent->knote.udata,
    };

    memcpy(change.ext, parent->knote.ext, sizeof(change.ext));
    struct process *child = process_of(skq_knote_make(queue, &skq_proc_filter, &change, unnamed));
    if (child != NULL)
        begin(child, pid);
    return child;
}

/* NOTE_CHILD is an event of its own, so it gets a knote of its own, which no change can name. */
static bool track(struct queue *queue, const struct process *parent, pid_t pid)
{
    struct process *herald = make_child(queue, parent, pid, true);
    if (herald == NULL)
        return false;
    herald->data = parent->pid;
    raise_notes(queue, herald, NOTE_CHILD);
    if (knote_find(queue, EVFILT_PROC, (uint64_t)pid) != NULL)
        return true;

    struct process *child = make_child(queue, parent, pid, false);
    if (child == NULL)
        return false;
    int error = take_mask(queue, child);
    if (error == 0)
        error = adopt_pidfd(queue, child, sys_pidfd_open(pid));
    if (error == 0 || error == ESRCH || error == ENOENT)
        return true;
    skq_knote_free(queue, &child->knote);
    return false;
}

void skq_proc_hear_fork(struct queue *queue, pid_t parent, pid_t child)
{
    struct process *process = find_living(queue, parent);

    if (process == NULL)
        return;
    if ((process->mask & NOTE_TRACK) && !track(queue, process, child))
        raise_notes(queue, process, NOTE_TRACKERR);
    raise_notes(queue, process, process->mask & NOTE_FORK);
}

void skq_proc_hear_exec(struct queue *queue, pid_t pid)
{
    struct process *process = find_living(queue, pid);
    if (process != NULL)
        raise_notes(queue, process, process->mask & NOTE_EXEC);
}

void skq_proc_hear_exit(struct queue *queue, pid_t pid, int status)
{
    struct process *process = find_living(queue, pid);

    if (process == NULL || !process->uses_connector)
        return;
    process->data = status;
    /* This is only its first thread, so a pidfd knows better. */
    if (!private_is_open(&process->pidfd))
        record_exit(queue, process);
}

void skq_proc_hear_overflow(struct queue *queue)
{
    TABLE_EACH (node, knotes_of_filter(queue, EVFILT_PROC)) {
        struct process *process = process_of(knote_of_node(node));

        if (!process->uses_connector || process->has_exited)
            continue;
        raise_notes(queue, process, NOTE_TRACKERR);
        if (!private_is_open(&process->pidfd))
            record_exit(queue, process);
    }
}

#define PROCESS_OPERATIONS                                                                         \
    .size = sizeof(struct process), .modify = process_modify, .evaluate = process_evaluate,        \
    .delivered = process_delivered, .detach = process_detach

const struct filter skq_proc_filter = {
    PROCESS_OPERATIONS,
    .implied_flags = EV_CLEAR,
    .attach = proc_attach,
};

const struct filter skq_procdesc_filter = {
    PROCESS_OPERATIONS,
    .attach = procdesc_attach,
    .is_current = procdesc_is_current,
};
