/* EVFILT_PROC. A pidfd tells of the exit, and the connector of the rest. */
#include "base/sys.h"
#include "core/change.h"
#include "core/knote.h"
#include "epoll/report.h"
#include "filter/exit_status.h"
#include "source/connector.h"

#define CONNECTOR_NOTES ((uint32_t)(NOTE_FORK | NOTE_EXEC | NOTE_TRACK))

struct process {
    struct knote knote;
    struct source pidfd; /* closed once the process has exited */
    pid_t pid;
    uint32_t mask; /* under which what happens now is judged */
    uint32_t notes;
    int data;    /* the wait status, or the parent under NOTE_CHILD */
    int threads; /* those that the connector has shown to start, and not yet to end */
    bool has_exited;
    bool uses_connector;
};

static struct process *process_of(struct knote *knote)
{
    return (struct process *)knote;
}

static void raise_notes(struct queue *queue, struct process *process, uint32_t notes)
{
    process->notes |= notes;
    if (notes != 0)
        skq_knote_activate(queue, &process->knote);
}

static void record_exit(struct queue *queue, struct process *process)
{
    process->has_exited = true;
    process->notes |= process->mask & EXIT_NOTES;
    skq_knote_activate(queue, &process->knote);
}

/* The first thread's 0 is not the last word, and another's message can come after the reaping. */
static bool awaits_status(const struct process *process)
{
    return process->data == 0 && process->threads > 0;
}

/* Their messages are not going to come. */
static void forget_threads(struct process *process)
{
    if (!process->has_exited && awaits_status(process))
        process->data = STATUS_UNKNOWN;
    process->threads = 0;
}

static void look_for_exit(struct queue *queue, struct process *process, bool is_likely)
{
    int pidfd = source_fd(&process->pidfd);
    int state = pidfd < 0 ? 0 : skq_poll(queue, pidfd, EPOLLIN);

    if (state < 0 ? !is_likely : !(state & EPOLLIN))
        return;
    /* Its last forks and execs belong in the same event. */
    skq_connector_drain(queue);
    int status = skq_exit_status(pidfd);
    skq_source_close(queue, &process->pidfd);
    if (status != STATUS_UNKNOWN)
        process->data = status;
    if (status != STATUS_UNKNOWN || !awaits_status(process))
        record_exit(queue, process);
}

static void pidfd_ready(struct queue *queue, struct source *source)
{
    look_for_exit(queue, CONTAINER_OF(source, struct process, pidfd), true);
}

static void init_process(struct process *process, pid_t pid)
{
    static const struct source_ops pidfd_ops = {.ready = pidfd_ready};

    skq_source_init(&process->pidfd, &pidfd_ops);
    process->pid = pid;
    process->data = STATUS_UNKNOWN;
}

static const struct connector_ops process_events;

static int take_mask(struct queue *queue, struct process *process)
{
    uint32_t mask = process->knote.fflags;
    bool needs_connector = (mask & CONNECTOR_NOTES) != 0;

    /* A child that was reaped before we saw it has no pidfd, and waits for the connector. */
    if (!needs_connector && process->uses_connector && !process->has_exited &&
        !source_is_open(&process->pidfd))
        needs_connector = true;
    if (needs_connector && !process->uses_connector) {
        int error = skq_connector_join(queue, &process_events);
        if (error != 0)
            return error;
    } else if (!needs_connector && process->uses_connector) {
        skq_connector_leave(queue);
        forget_threads(process);
    }
    process->uses_connector = needs_connector;
    process->mask = mask;
    return 0;
}

/* The other two are for a number that names only a thread, a process group or a session. */
static bool says_no_process(int error)
{
    return error == ESRCH || error == EINVAL || error == ENOENT;
}

static int process_attach(struct queue *queue, struct knote *knote)
{
    struct process *process = process_of(knote);
    pid_t pid = knote_ident(knote) <= INT_MAX ? (pid_t)knote_ident(knote) : 0;

    init_process(process, pid);
    int pidfd = sys_pidfd_open(pid);
    if (pidfd < 0 && says_no_process(errno))
        return refuse(queue, ESRCH, "no such process");
    int error = skq_source_open(queue, &process->pidfd, pidfd);
    if (error != 0)
        return error;
    error = take_mask(queue, process);
    if (error != 0)
        return error;
    look_for_exit(queue, process, false);
    if (process->has_exited && !(process->mask & EXIT_NOTES))
        return refuse(queue, ESRCH, "the process has exited");
    return 0;
}

static int process_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    struct process *process = process_of(knote);

    (void)change;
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
    if (process->notes & (EXIT_NOTES | NOTE_CHILD))
        report->data = process->data;
    if (process->has_exited)
        report->flags = EV_EOF | EV_ONESHOT;
    if (process->notes != 0)
        return VERDICT_READY;
    return process->has_exited ? VERDICT_GONE : VERDICT_QUIET;
}

static void process_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    (void)queue;
    (void)report;
    if (knote_clears(knote))
        process_of(knote)->notes = 0;
}

static void process_detach(struct queue *queue, struct knote *knote)
{
    struct process *process = process_of(knote);

    skq_source_close(queue, &process->pidfd);
    if (process->uses_connector)
        skq_connector_leave(queue);
}

static struct process *find_living(struct queue *queue, pid_t pid)
{
    struct knote *knote = skq_knote_find(queue, EVFILT_PROC, (uint64_t)pid);
    return knote == NULL || process_of(knote)->has_exited ? NULL : process_of(knote);
}

static struct process *make_child(struct queue *queue, const struct process *parent, pid_t pid,
                                  bool unnamed)
{
    struct change change = skq_knote_as_change(&parent->knote);

    change.ident = (uint64_t)pid;
    change.flags |= unnamed ? EV_ONESHOT : 0;
    change.fflags = parent->mask;
    struct process *child =
        process_of(skq_knote_make(queue, parent->knote.filter, &change, unnamed));
    if (child != NULL)
        init_process(child, pid);
    return child;
}

/* NOTE_CHILD is an event of its own, so it gets a knote of its own, which no change can name. */
static bool track_child(struct queue *queue, const struct process *parent, pid_t pid)
{
    struct process *announcement = make_child(queue, parent, pid, true);
    if (announcement == NULL)
        return false;
    announcement->data = parent->pid;
    raise_notes(queue, announcement, NOTE_CHILD);
    if (skq_knote_find(queue, EVFILT_PROC, (uint64_t)pid) != NULL)
        return true;

    struct process *child = make_child(queue, parent, pid, false);
    if (child == NULL)
        return false;
    int error = take_mask(queue, child);
    if (error == 0)
        error = skq_source_open(queue, &child->pidfd, sys_pidfd_open(pid));
    if (error == 0 || says_no_process(error))
        return true;
    skq_knote_free(queue, &child->knote);
    return false;
}

static void process_forked(struct queue *queue, pid_t parent, pid_t child)
{
    struct process *process = find_living(queue, parent);

    if (process == NULL)
        return;
    if ((process->mask & NOTE_TRACK) && !track_child(queue, process, child))
        raise_notes(queue, process, NOTE_TRACKERR);
    raise_notes(queue, process, process->mask & NOTE_FORK);
}

static void process_executed(struct queue *queue, pid_t pid)
{
    struct process *process = find_living(queue, pid);

    if (process == NULL)
        return;
    forget_threads(process);
    raise_notes(queue, process, process->mask & NOTE_EXEC);
}

/* If there is a pidfd, that knows better. */
static void record_exit_without_pidfd(struct queue *queue, struct process *process)
{
    if (!source_is_open(&process->pidfd) && process->data != STATUS_UNKNOWN &&
        !awaits_status(process))
        record_exit(queue, process);
}

static void process_exited(struct queue *queue, pid_t pid, int status)
{
    struct process *process = find_living(queue, pid);

    if (process == NULL || !process->uses_connector)
        return;
    process->data = status;
    record_exit_without_pidfd(queue, process);
}

static void thread_started(struct queue *queue, pid_t pid)
{
    struct process *process = find_living(queue, pid);

    if (process != NULL && process->uses_connector)
        process->threads++;
}

static void thread_ended(struct queue *queue, pid_t pid, int status)
{
    struct process *process = process_of(skq_knote_find(queue, EVFILT_PROC, (uint64_t)pid));

    if (process == NULL || !process->uses_connector)
        return;
    process->threads -= process->threads > 0;
    if (process->data == 0)
        process->data = status;
    if (!process->has_exited)
        record_exit_without_pidfd(queue, process);
}

static void process_events_overflowed(struct queue *queue)
{
    TABLE_EACH (node, knotes_of_filter(queue, EVFILT_PROC)) {
        struct process *process = process_of(knote_of_node(node));

        if (!process->uses_connector || process->has_exited)
            continue;
        forget_threads(process);
        raise_notes(queue, process, NOTE_TRACKERR);
        if (!source_is_open(&process->pidfd))
            record_exit(queue, process);
    }
}

static const struct connector_ops process_events = {
    .forked = process_forked,
    .executed = process_executed,
    .exited = process_exited,
    .thread_started = thread_started,
    .thread_ended = thread_ended,
    .overflowed = process_events_overflowed,
};

const struct filter skq_proc_filter = {
    .size = sizeof(struct process),
    .implied_flags = EV_CLEAR,
    .before_change = skq_connector_drain,
    .attach = process_attach,
    .modify = process_modify,
    .evaluate = process_evaluate,
    .delivered = process_delivered,
    .detach = process_detach,
};
