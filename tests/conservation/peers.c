/* A peer sends, shuts down, receives and closes, as each of its channels' orders say. */
#include "conservation/peers.h"

#include "conservation/channels.h"
#include "conservation/delays.h"

#include <netinet/tcp.h>
#include <sys/mman.h>

enum { LONGEST_PAUSE = 200 }; /* microseconds */

struct peer {
    sem_t released;
    sem_t finished;
    pid_t process; /* or 0 for a thread */
    pthread_t thread;
};

static struct peer *peers; /* shared with their processes */
static int forking;        /* the index of the peer that a new child is */

static void await_ready(int fd, short events)
{
    require(errno == EAGAIN);
    require(poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) == 1 || errno == EINTR);
}

static void send_piece(const struct channel *channel)
{
    static const char bytes[1024];

    for (ssize_t left = channel->orders.piece_size; left > 0;) {
        ssize_t count = write(channel->theirs, bytes, (size_t)left);
        if (count < 0)
            await_ready(channel->theirs, POLLOUT);
        else
            left -= count;
    }
}

static void receive(const struct channel *channel)
{
    const int yes = 1;
    char buffer[4096];

    for (ssize_t left = channel->orders.to_receive; left > 0;) {
        ssize_t count = read(channel->theirs, buffer, sizeof(buffer));

        require(count != 0 && count <= left);
        if (count < 0)
            await_ready(channel->theirs, POLLIN);
        else
            left -= count;
        /* A delayed acknowledgement would keep the writer's buffer full for 40 ms. */
        if (channel->kind == KIND_TCP)
            setsockopt(channel->theirs, IPPROTO_TCP, TCP_QUICKACK, &yes, sizeof(yes));
    }
}

static void shut_down(struct channel *channel)
{
    channel->has_ended = true;
    require(shutdown(channel->theirs, SHUT_WR) == 0);
}

static void hang_up(struct channel *channel)
{
    channel->has_ended = true;
    if (channel->ending == ENDS_BY_RESET)
        reset_on_close(channel->theirs);
    require(close(channel->theirs) == 0);
    channel->theirs = -1;
}

/* Each step is taken on all channels before the next, so that news comes while old is collected. */
enum { STEP_SHUT_DOWN = MOST_PIECES, STEP_RECEIVE_AND_HANG_UP, STEPS };

static void take_step(struct channel *channel, int step)
{
    const struct orders *orders = &channel->orders;

    if (step < orders->pieces)
        send_piece(channel);
    if (step == STEP_SHUT_DOWN && orders->ends && channel->ending == ENDS_BY_SHUTDOWN)
        shut_down(channel);
    if (step == STEP_RECEIVE_AND_HANG_UP) {
        receive(channel);
        if (orders->ends && channel->ending != ENDS_BY_SHUTDOWN)
            hang_up(channel);
    }
}

static void *serve(void *argument)
{
    struct peer *peer = argument;

    if (plan.has[WITH_PAUSES])
        become_impatient();
    for (int round = 0; round < plan.rounds; round++) {
        await_post(&peer->released);
        for (int step = 0; step < STEPS; step++) {
            if (plan.has[WITH_PAUSES] && step > 0 && step <= STEP_SHUT_DOWN)
                pause_briefly(LONGEST_PAUSE);
            for (int i = 0; i < channel_count; i++) {
                if (channels[i].peer == peer - peers)
                    take_step(&channels[i], step);
            }
        }
        sem_post(&peer->finished);
    }
    /* A process that left would close the channels that it has only shut down. */
    await_post(&peer->released);
    return NULL;
}

/* A copy of another's descriptor would keep its close from being the end. */
static void serve_in_child(void)
{
    for (int i = 0; i < channel_count; i++) {
        close(channels[i].ours);
        if (channels[i].peer != forking)
            close(channels[i].theirs);
    }
    sem_post(&peers[forking].finished);
    serve(&peers[forking]);
}

static bool is_in_a_process(const struct channel *channel)
{
    return peers[channel->peer].process != 0;
}

void peers_start(void)
{
    peers = map_shared(sizeof(*peers) * MOST_PEERS);
    for (int i = 0; i < plan.peers; i++) {
        must(sem_init(&peers[i].released, true, 0));
        must(sem_init(&peers[i].finished, true, 0));
        if (one_in(2)) {
            forking = i;
            peers[i].process = start_child(serve_in_child);
            await_post(&peers[i].finished);
        }
        note_progress();
    }
    for (int i = 0; i < channel_count; i++) {
        if (is_in_a_process(&channels[i]))
            must(close(channels[i].theirs));
    }
    for (int i = 0; i < plan.peers; i++) {
        if (peers[i].process == 0)
            peers[i].thread = start_thread(serve, &peers[i]);
    }
}

void peers_release(void)
{
    for (int i = 0; i < plan.peers; i++)
        sem_post(&peers[i].released);
}

void peers_await(void)
{
    for (int i = 0; i < plan.peers; i++)
        await_post(&peers[i].finished);
}

void peers_stop(void)
{
    peers_release();
    for (int i = 0; i < plan.peers; i++) {
        if (peers[i].process != 0)
            cr_assert_eq(wait_status(peers[i].process), 0);
        else
            join_thread(peers[i].thread);
    }
    for (int i = 0; i < channel_count; i++) {
        if (is_in_a_process(&channels[i]))
            channels[i].theirs = -1;
    }
    must(munmap(peers, sizeof(*peers) * MOST_PEERS));
}
