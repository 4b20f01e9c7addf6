/* Large numbers of each kind of registration work, and cost what a tenth of them cost. */
#include "stress/interposer.h"
#include "stress/stress.h"

SUITE(scale);

enum { BATCH = 100, MILLION = 1000000, SPARE_DESCRIPTORS = 64 };

#define MEMORY_FOR_A_MILLION (200L * 1000 * 1000)

/* Per item. The calls are for its whole life, and the memory is for when all are there. */
struct cost {
    double calls;
    double heap_bytes;
    double resident_bytes;
};

static long heap_at_start;
static long resident_at_start;

static void measure_memory(struct cost *cost, int count)
{
    cost->heap_bytes = (double)(heap_bytes() - heap_at_start) / count;
    cost->resident_bytes = (double)(resident_bytes() - resident_at_start) / count;
}

static struct cost measure(void (*live)(int, struct cost *), int count)
{
    struct cost cost;

    calls_forget();
    live(count, &cost);
    cost.calls = (double)system_calls() / count;
    cr_log_info("%s: each of %d takes %.0f bytes of heap, %.0f resident and %.3f calls (%s)",
                criterion_current_test->name, count, cost.heap_bytes, cost.resident_bytes,
                cost.calls, calls_per_round(count));
    return cost;
}

/* Tables double, so memory has more slack than calls have. */
static struct cost expect_flat_cost(void (*live)(int, struct cost *), int count)
{
    heap_at_start = heap_bytes();
    resident_at_start = resident_bytes();

    struct cost tenth = measure(live, count / 10);
    struct cost whole = measure(live, count);
    cr_expect(whole.calls <= tenth.calls * 1.1 + 0.01, "%g calls each, up from %g", whole.calls,
              tenth.calls);
    cr_expect(whole.heap_bytes <= tenth.heap_bytes * 1.25, "%g bytes each, up from %g",
              whole.heap_bytes, tenth.heap_bytes);
    return whole;
}

/* An item's index is its udata. Without `fds` it is its ident too. */
static void change_all(int count, const int *fds, struct kevent model)
{
    struct kevent changes[BATCH];

    for (int first = 0; first < count; first += BATCH) {
        for (int i = 0; i < BATCH; i++) {
            changes[i] = with_udata(model, first + i);
            changes[i].ident = fds != NULL ? fds[first + i] : first + i;
        }
        must(kevent(kq, changes, BATCH, NULL, 0, NULL));
    }
}

static void collect_each_once(int count, int filter)
{
    static unsigned char seen[MILLION / 8];
    struct kevent events[BATCH];

    memset(seen, 0, (size_t)count / 8 + (count % 8 != 0));
    for (int left = count; left > 0;) {
        int got = must(kevent(kq, NULL, 0, events, BATCH, &patience));

        cr_assert(got > 0, "%d of %d never came", left, count);
        for (int i = 0; i < got; i++, left--) {
            uintptr_t index = (uintptr_t)events[i].udata;

            require(events[i].filter == filter && index < (uintptr_t)count);
            require(!(seen[index / 8] & 1 << index % 8));
            seen[index / 8] |= 1 << index % 8;
        }
    }
    expect_quiet();
}

static void live_timers(int count, struct cost *cost)
{
    change_all(count, NULL, make_change(0, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, AN_HOUR));
    measure_memory(cost, count);
    expect_quiet();
    change_all(count, NULL, make_change(0, EVFILT_TIMER, EV_ADD, 0, 1));
    collect_each_once(count, EVFILT_TIMER);
}

static void live_user_events(int count, struct cost *cost)
{
    change_all(count, NULL, make_change(0, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0));
    measure_memory(cost, count);
    expect_quiet();
    change_all(count, NULL, make_change(0, EVFILT_USER, 0, NOTE_TRIGGER, 0));
    collect_each_once(count, EVFILT_USER);
    change_all(count, NULL, make_change(0, EVFILT_USER, EV_DELETE, 0, 0));
}

static void expect_a_million_to_fit(void (*live)(int, struct cost *))
{
    limit_descriptors(SPARE_DESCRIPTORS);

    struct cost cost = expect_flat_cost(live, MILLION);
    cr_expect(UNDER_SANITIZER || cost.resident_bytes * MILLION <= MEMORY_FOR_A_MILLION);
    cr_expect(heap_bytes() - heap_at_start < MILLION / 10, "the memory was not given back");
}

Test(scale, a_million_timers)
{
    expect_a_million_to_fit(live_timers);
}

Test(scale, a_million_user_events)
{
    expect_a_million_to_fit(live_user_events);
}

enum { CONNECTIONS = 9000, KQUEUES = 1000, FILES = 10000 };

static void live_connections(int count, struct cost *cost)
{
    static int clients[CONNECTIONS];
    static int servers[CONNECTIONS];
    struct sockaddr_in address;
    int listener = tcp_listener(&address);

    for (int i = 0; i < count; i++) {
        clients[i] = connecting_socket(SOCK_STREAM, &address);
        await_poll(listener, POLLIN);
        servers[i] = must(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    }
    change_all(count, servers, make_change(0, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0));
    change_all(count, servers, make_change(0, EVFILT_WRITE, EV_ADD | EV_DISPATCH, 0, 0));
    measure_memory(cost, count);
    collect_each_once(count, EVFILT_WRITE);
    for (int i = 0; i < count; i++)
        put(clients[i], 1);
    collect_each_once(count, EVFILT_READ);

    /* A reset leaves no port in TIME_WAIT. */
    for (int i = 0; i < count; i++) {
        reset(servers[i]);
        close(clients[i]);
    }
    close(listener);
    expect_quiet();
}

Test(scale, nine_thousand_connections)
{
    need_descriptors(2 * CONNECTIONS + SPARE_DESCRIPTORS);
    expect_flat_cost(live_connections, CONNECTIONS);
}

static void live_kqueues(int count, struct cost *cost)
{
    static int queues[KQUEUES];
    static int sockets[KQUEUES];
    int descriptors = count_descriptors();

    for (int i = 0; i < count; i++) {
        queues[i] = must(kqueue());
        sockets[i] = must(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
        change_on(queues[i], sockets[i], EVFILT_READ, EV_ADD, 0, 0);
        change_on(queues[i], i, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 0);
    }
    measure_memory(cost, count);
    cr_expect_leq(count_descriptors(), descriptors + (DESCRIPTORS_PER_KQUEUE + 1) * count);
    for (int i = 0; i < count; i++) {
        expect_event_on(queues[i], i, EVFILT_USER, EV_CLEAR, 0, 0);
        must(close(queues[i]));
        must(close(sockets[i]));
    }
    reclaim();
    cr_expect_leq(count_descriptors(), descriptors);
}

Test(scale, a_thousand_kqueues)
{
    need_descriptors((DESCRIPTORS_PER_KQUEUE + 2) * KQUEUES + SPARE_DESCRIPTORS);
    reclaim();
    expect_flat_cost(live_kqueues, KQUEUES);
}

static void live_files(int count, struct cost *cost)
{
    static int files[FILES];

    for (int i = 0; i < count; i++) {
        files[i] = make_file("file", 0);
        must(unlink("file"));
    }
    change_all(count, files, make_change(0, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_ATTRIB, 0));
    measure_memory(cost, count);
    expect_quiet();
    for (int i = 0; i < count; i++)
        must(fchmod(files[i], 0400));
    collect_each_once(count, EVFILT_VNODE);
    change_all(count, files, make_change(0, EVFILT_VNODE, EV_DELETE, 0, 0));
    for (int i = 0; i < count; i++)
        close(files[i]);
}

Test(scale, ten_thousand_files)
{
    /* The limit is the user's, and other tests run beside this one. */
    needs(read_number("/proc/sys/fs/inotify/max_user_watches", 0) >= 3L * FILES,
          "fs.inotify.max_user_watches is too low");
    need_descriptors(FILES + SPARE_DESCRIPTORS);
    expect_flat_cost(live_files, FILES);
}
