/* Our ends of the channels: reading exactly what is reported, and writing when there is room. */
#include "conservation/channels.h"

#include <netinet/tcp.h>
#include <sys/mman.h>

enum {
    SEND_BUFFER = 4096, /* small, so that writers fill it */
    LONGEST_PIECE = 256,
    HIGHEST_READ_MARK = 16,
    HIGHEST_WRITE_MARK = 2048,
    LONGEST_READ = MOST_PIECES * LONGEST_PIECE + HIGHEST_READ_MARK,
};

struct channel *channels;
int channel_count;

void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    require(memory != MAP_FAILED);
    return memory;
}

void reset_on_close(int fd)
{
    const struct linger no_time = {.l_onoff = 1};

    require(setsockopt(fd, SOL_SOCKET, SO_LINGER, &no_time, sizeof(no_time)) == 0);
}

/* A TCP peer that closes has only stopped sending, as far as we can tell. */
static bool writer_sees_the_end(const struct channel *channel)
{
    return channel->ending == (channel->kind == KIND_TCP ? ENDS_BY_RESET : ENDS_BY_CLOSE);
}

/* After a shutdown the peer may still be receiving, which a close would cut short. */
static void close_if_finished(struct channel *channel)
{
    struct watch *watches[] = {channel->reader, channel->writer};

    if (!plan.has[WITH_CLOSES] || (channel->ending == ENDS_BY_SHUTDOWN && channel->writer != NULL))
        return;
    for (int i = 0; i < COUNT_OF(watches); i++) {
        if (watches[i] != NULL && watch_is_owed(watches[i]))
            return;
    }
    for (int i = 0; i < COUNT_OF(watches); i++) {
        if (watches[i] != NULL)
            watches[i]->is_armed = false;
    }
    require(close(channel->ours) == 0);
    channel->ours = -1;
}

/* Says whether this is the end. */
static bool check_for_end(struct watch *watch, const struct kevent *event)
{
    struct channel *channel = watch->owner;

    if (!(event->flags & EV_EOF)) {
        check_report(watch, event, event->data >= (watch->fflags & NOTE_LOWAT ? watch->data : 1),
                     "a count below the mark");
        return false;
    }
    check_report(watch, event, watch->awaits_eof && channel->has_ended, "EV_EOF before the end");
    check_report(watch, event, watch->done == watch->due, "EV_EOF with bytes unaccounted for");
    watch->awaits_eof = false;
    close_if_finished(channel);
    return true;
}

static bool on_readable(struct watch *watch, const struct kevent *event)
{
    /* Otherwise another thread may have been told of the same bytes. */
    bool is_sole_reader =
        watch_is_exclusive(watch) || (plan.waiters == 1 && !plan.has[WITH_REBUILDS]);
    char buffer[LONGEST_READ];

    check_report(watch, event, event->data >= 0 && event->data <= LONGEST_READ,
                 "more bytes than were ever unread");
    ssize_t count = event->data > 0 ? read((int)watch->ident, buffer, (size_t)event->data) : 0;
    require(count >= 0 || errno == EAGAIN);
    check_report(watch, event, count == event->data || !is_sole_reader,
                 "more bytes than could be read");
    watch_credit(watch, count > 0 ? count : 0);
    return !check_for_end(watch, event);
}

/* Says whether it wrote anything. */
static bool write_some(struct watch *watch, int64_t most)
{
    static const char bytes[SEND_BUFFER];
    int64_t size = watch->due - watch->done;

    size = size < most ? size : most;
    size = size < SEND_BUFFER ? size : SEND_BUFFER;
    if (size == 0)
        return false;
    ssize_t count = write((int)watch->ident, bytes, (size_t)size);
    require(count > 0 || errno == EAGAIN);
    watch_credit(watch, count > 0 ? count : 0);
    return count > 0;
}

/* Linux promises another edge only to a writer that it has refused. */
static void write_until_refused(struct watch *watch)
{
    while (write_some(watch, INT64_MAX))
        continue;
}

static bool on_writable(struct watch *watch, const struct kevent *event)
{
    if (check_for_end(watch, event))
        return false;
    if (watch->mode == EV_CLEAR) {
        write_until_refused(watch);
        return true;
    }
    write_some(watch, event->data);
    return watch_is_owed(watch);
}

static void set_option(int fd, int level, int option, int value)
{
    must(setsockopt(fd, level, option, &value, sizeof(value)));
}

static struct pair open_pair(enum kind kind, bool writes)
{
    struct pair pair = kind == KIND_TCP    ? tcp_pair()
                       : kind == KIND_UNIX ? unix_pair()
                                           : pipe_pair();

    if (kind == KIND_TCP) {
        set_option(pair.ours, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(pair.theirs, IPPROTO_TCP, TCP_NODELAY, 1);
        /* Leaves nothing in TIME_WAIT, where a long run would use up the ports. */
        reset_on_close(pair.ours);
    }
    if (kind != KIND_PIPE) {
        set_option(pair.ours, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER);
    } else if (writes) {
        must(fcntl(pair.ours, F_SETPIPE_SZ, SEND_BUFFER));
        return (struct pair){.ours = pair.theirs, .theirs = pair.ours};
    }
    return pair;
}

static struct watch *watch_channel(struct channel *channel, int filter)
{
    static const char *const names[KINDS] = {"TCP socket", "unix socket", "pipe"};
    bool reads = filter == EVFILT_READ;
    int queue = draw_queue();
    struct watch *watch = watch_create(names[channel->kind], queue, channel->ours, filter,
                                       draw_mode(), reads ? on_readable : on_writable);

    watch->owner = channel;
    if (plan.has[WITH_MARKS] && channel->kind != KIND_PIPE && one_in(4)) {
        watch->fflags = NOTE_LOWAT;
        watch->data = draw_size(reads ? HIGHEST_READ_MARK : HIGHEST_WRITE_MARK);
        watch->slack = reads ? watch->data - 1 : 0;
    }
    return watch;
}

static enum ending draw_ending(enum kind kind, bool reads)
{
    if (kind != KIND_PIPE && reads && one_in(2))
        return ENDS_BY_SHUTDOWN;
    /* A reset could overtake bytes that are on their way to a reader. */
    return kind == KIND_TCP && !reads ? ENDS_BY_RESET : ENDS_BY_CLOSE;
}

static void open_channel(struct channel *channel, enum kind kind)
{
    bool writes = plan.has[WITH_WRITES] && one_in(2);
    bool reads = !writes || (kind != KIND_PIPE && one_in(2));
    struct pair pair = open_pair(kind, writes);

    channel->kind = kind;
    channel->ours = pair.ours;
    channel->theirs = pair.theirs;
    channel->peer = below(plan.peers);
    channel->last_round = one_in(2) ? below(plan.rounds) : plan.rounds - 1;
    channel->ending = draw_ending(kind, reads);
    channel->reader = reads ? watch_channel(channel, EVFILT_READ) : NULL;
    channel->writer = writes ? watch_channel(channel, EVFILT_WRITE) : NULL;
    if (reads && writes)
        channel->writer->lock = channel->reader->lock;
}

void channels_open(void)
{
    channels = map_shared(sizeof(*channels) * KINDS * MOST_OF_A_KIND);
    channel_count = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        for (int i = 0; i < plan.channels[kind]; i++)
            open_channel(&channels[channel_count++], kind);
    }
}

void channels_register(void)
{
    for (int i = 0; i < channel_count; i++) {
        if (channels[i].reader != NULL)
            watch_start(channels[i].reader);
    }
}

void channels_close(void)
{
    for (int i = 0; i < channel_count; i++) {
        if (channels[i].ours >= 0)
            must(close(channels[i].ours));
        if (channels[i].theirs >= 0)
            must(close(channels[i].theirs));
        note_progress();
    }
    must(munmap(channels, sizeof(*channels) * KINDS * MOST_OF_A_KIND));
}

static void order_sending(struct channel *channel)
{
    struct orders *orders = &channel->orders;
    struct watch *watch = channel->reader;

    orders->pieces = below(MOST_PIECES + 1);
    orders->piece_size = draw_size(LONGEST_PIECE);
    watch_lock(watch);
    watch->due += (int64_t)orders->pieces * orders->piece_size;
    watch->awaits_eof = orders->ends;
    watch_unlock(watch);
}

static void order_receiving(struct channel *channel)
{
    struct orders *orders = &channel->orders;
    struct watch *watch = channel->writer;
    bool writes_at_once = one_in(2);

    orders->to_receive = one_in(4) ? 1 + below(6 * SEND_BUFFER) : draw_size(LONGEST_PIECE);
    watch_lock(watch);
    watch->due += orders->to_receive;
    watch->awaits_eof = orders->ends && writer_sees_the_end(channel);
    if (watch->is_armed && writes_at_once)
        write_until_refused(watch);
    else
        watch_arm(watch);
    watch_unlock(watch);
}

void channels_order(int round)
{
    /* From all channels to, most likely, none. */
    int odds_of_traffic = one_in(2) ? 1 : draw_size(8 * channel_count);

    for (struct channel *channel = channels; channel < channels + channel_count; channel++) {
        bool ends = round == channel->last_round;

        channel->orders = (struct orders){.ends = ends};
        if (!ends && (round > channel->last_round || !one_in(odds_of_traffic)))
            continue;
        if (channel->reader != NULL)
            order_sending(channel);
        if (channel->writer != NULL)
            order_receiving(channel);
    }
}
