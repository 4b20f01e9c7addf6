#include "filter/connector.h"

#include "filter/netlink.h"
#include "set.h"
#include "sys.h"

enum { PROCESS_GROUP = 1, LISTEN = 1, IGNORE = 2, RECEIVE_BUFFER = 8 << 20, MOST_READS = 1 << 16 };

#define EVENT_ACK  UINT32_C(0)
#define EVENT_FORK UINT32_C(1)
#define EVENT_EXEC UINT32_C(2)
#define EVENT_EXIT UINT32_C(0x80000000)

/* struct cn_msg and struct proc_event, from the kernel's headers. */
struct message {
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

static bool send_operation(int fd, uint32_t operation, uint32_t ack)
{
    const struct message request = {
        .header = {.length = offsetof(struct message, cpu), .type = NETLINK_TYPE_DONE},
        .index = PROCESS_GROUP,
        .value = PROCESS_GROUP,
        .ack = ack,
        .length = sizeof(request.what),
        .what = operation,
    };
    return sys_write(fd, &request, request.header.length) > 0;
}

static int receive(int fd, struct message *message)
{
    struct netlink_address sender = {0};

    do {
        if (sys_receive(fd, message, sizeof(*message), 0, &sender, sizeof(sender)) < 0)
            return errno;
    } while (sender.port != 0);
    return 0;
}

/* In another pid or user namespace the request is ignored, so only the answer proves anything. */
static int subscribe(int fd)
{
    const struct netlink_address address = {.family = AF_NETLINK, .groups = PROCESS_GROUP};
    const int size = RECEIVE_BUFFER;
    const uint32_t ack = (uint32_t)sys_gettid();
    struct message message;

    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
    if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        !send_operation(fd, LISTEN, ack))
        return errno;
    for (int reads = 0; reads < MOST_READS && receive(fd, &message) == 0; reads++) {
        if (message.what == EVENT_ACK && message.ack == ack + 1)
            return message.of.error;
    }
    return EACCES;
}

int skq_connector_join(struct queue *queue)
{
    int error = 0;

    if (queue->connector_users == 0) {
        error = source_open(queue, SOURCE_CONNECTOR, sys_netlink(NETLINK_FAMILY_CONNECTOR));
        if (error == 0)
            error = subscribe(source_fd(queue, SOURCE_CONNECTOR));
    }
    if (error == 0) {
        queue->connector_users++;
        return 0;
    }
    skq_private_close(&queue->sources[SOURCE_CONNECTOR]);
    if (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOSPC)
        return error;
    return refuse(queue, EACCES, "NOTE_FORK, NOTE_EXEC and NOTE_TRACK need the process connector");
}

void skq_connector_leave(struct queue *queue)
{
    if (--queue->connector_users > 0)
        return;
    send_operation(source_fd(queue, SOURCE_CONNECTOR), IGNORE, 0);
    skq_private_close(&queue->sources[SOURCE_CONNECTOR]);
}

static void hear(struct queue *queue, const struct message *message)
{
    /* Threads come and go through the same events. */
    if (message->what == EVENT_FORK && message->of.fork.child_thread == message->of.fork.child)
        skq_proc_hear_fork(queue, message->of.fork.parent, message->of.fork.child);
    else if (message->what == EVENT_EXEC)
        skq_proc_hear_exec(queue, message->of.task.process);
    else if (message->what == EVENT_EXIT && message->of.task.thread == message->of.task.process)
        skq_proc_hear_exit(queue, message->of.task.process, message->of.task.status);
}

void skq_connector_drain(struct queue *queue)
{
    struct message message;

    for (int reads = 0; reads < MOST_READS && queue->connector_users > 0; reads++) {
        int error = receive(source_fd(queue, SOURCE_CONNECTOR), &message);
        if (error == 0)
            hear(queue, &message);
        else if (error == ENOBUFS)
            skq_proc_hear_overflow(queue);
        else
            break;
    }
}
