/* Speaking the netlink protocol of the process connector. */
#include "source/connector.h"

#include "base/netlink.h"
#include "base/sys.h"

enum {
    PROCESS_GROUP = 1,
    LISTEN = 1,
    IGNORE = 2,
    RECEIVE_BUFFER = 8 << 20,
    MOST_MESSAGES = 1 << 16
};

#define EVENT_ACK  UINT32_C(0)
#define EVENT_FORK UINT32_C(1)
#define EVENT_EXEC UINT32_C(2)
#define EVENT_EXIT UINT32_C(0x80000000)

/* struct cn_msg and struct proc_event, from the kernel's headers. */
struct proc_message {
    struct netlink_header header;
    uint32_t index, value, sequence, ack;
    uint16_t length, flags;
    uint32_t what; /* in a request, the operation, which ends it */
    uint32_t cpu, timestamp[2];
    union {
        int32_t error;
        struct {
            int32_t parent_thread, parent, child_thread, child;
        } fork;
        struct {
            int32_t thread, process, status;
        } task;
        uint32_t largest[6];
    } of;
};

struct connector {
    struct source source;
    const struct connector_ops *ops;
    size_t users;
};

static bool send_operation(int fd, uint32_t operation, uint32_t ack)
{
    const struct proc_message request = {
        .header = {.length = offsetof(struct proc_message, cpu), .type = NETLINK_TYPE_DONE},
        .index = PROCESS_GROUP,
        .value = PROCESS_GROUP,
        .ack = ack,
        .length = sizeof(request.what),
        .what = operation,
    };
    return sys_write(fd, &request, request.header.length) > 0;
}

static int receive_message(int fd, struct proc_message *message)
{
    struct netlink_address sender = {0};

    do {
        if (sys_receive(fd, message, sizeof(*message), 0, &sender, sizeof(sender)) < 0)
            return errno;
    } while (sender.port != 0);
    return 0;
}

/* In another pid or user namespace the request is ignored, so only the answer proves anything. */
static int start_listening(int fd)
{
    const struct netlink_address address = {.family = AF_NETLINK, .groups = PROCESS_GROUP};
    const int size = RECEIVE_BUFFER;
    const uint32_t ack = (uint32_t)sys_gettid();
    struct proc_message message;

    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
    if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        !send_operation(fd, LISTEN, ack))
        return errno;
    for (int reads = 0; reads < MOST_MESSAGES && receive_message(fd, &message) == 0; reads++) {
        if (message.what == EVENT_ACK && message.ack == ack + 1)
            return message.of.error;
    }
    return EACCES;
}

static void dispatch_message(struct queue *queue, const struct connector_ops *ops,
                             const struct proc_message *message)
{
    /* Threads come and go through the same events. */
    if (message->what == EVENT_FORK && message->of.fork.child_thread == message->of.fork.child)
        ops->forked(queue, message->of.fork.parent, message->of.fork.child);
    else if (message->what == EVENT_FORK)
        ops->thread_started(queue, message->of.fork.child);
    else if (message->what == EVENT_EXEC)
        ops->executed(queue, message->of.task.process);
    else if (message->what == EVENT_EXIT && message->of.task.thread == message->of.task.process)
        ops->exited(queue, message->of.task.process, message->of.task.status);
    else if (message->what == EVENT_EXIT)
        ops->thread_ended(queue, message->of.task.process, message->of.task.status);
}

static void connector_ready(struct queue *queue, struct source *source)
{
    struct connector *connector = (struct connector *)source;
    struct proc_message message;
    bool has_overflowed = false;

    for (int reads = 0; reads < MOST_MESSAGES && connector->users > 0; reads++) {
        int error = receive_message(source_fd(source), &message);
        if (error == 0)
            dispatch_message(queue, connector->ops, &message);
        else if (error == ENOBUFS)
            has_overflowed = true;
        else
            break;
    }
    /* Linux gives the error first, but what was lost came after the messages that it kept. */
    if (has_overflowed)
        connector->ops->overflowed(queue);
}

static const struct source_ops connector_source = {.size = sizeof(struct connector),
                                                   .ready = connector_ready};

void skq_connector_drain(struct queue *queue)
{
    struct source *source = skq_source_find(queue, &connector_source);

    if (source != NULL)
        connector_ready(queue, source);
}

int skq_connector_join(struct queue *queue, const struct connector_ops *ops)
{
    struct connector *connector = (struct connector *)skq_source_get(queue, &connector_source);
    int error = 0;

    if (connector == NULL)
        return ENOMEM;
    if (connector->users == 0) {
        error = skq_source_open(queue, &connector->source, sys_netlink(NETLINK_FAMILY_CONNECTOR));
        if (error == 0)
            error = start_listening(source_fd(&connector->source));
    }
    if (error == 0) {
        connector->ops = ops;
        connector->users++;
        return 0;
    }
    skq_source_close(queue, &connector->source);
    if (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOSPC)
        return error;
    return refuse(queue, EACCES, "NOTE_FORK, NOTE_EXEC and NOTE_TRACK need the process connector");
}

void skq_connector_leave(struct queue *queue)
{
    struct connector *connector = (struct connector *)skq_source_find(queue, &connector_source);

    if (--connector->users > 0)
        return;
    send_operation(source_fd(&connector->source), IGNORE, 0);
    skq_source_close(queue, &connector->source);
}
