/* What a program meets at the limits that Linux really imposes. */
#include "stress/interposer.h"
#include "stress/stress.h"

SUITE(limits);

enum { LIMIT = 200, CLIENTS = 16 };

/* Returns the last one that it took. */
static int use_up_descriptors(void)
{
    int last = -1;

    limit_descriptors(LIMIT);
    for (int fd; (fd = dup(STDERR_FILENO)) >= 0;)
        last = fd;
    cr_assert(errno == EMFILE && last >= 0);
    return last;
}

/* An echo, with the registrations that a server makes for it. */
static void serve(struct pair connection)
{
    put(connection.theirs, 5);
    await_event(connection.ours, EVFILT_READ, 0, 0, 5);
    take(connection.ours, 5);
    add(connection.ours, EVFILT_WRITE, EV_ONESHOT);
    await_event(connection.ours, EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA);
    put(connection.ours, 5);
}

Test(limits, a_server_without_a_descriptor_to_spare_serves_the_connections_it_has)
{
    struct pair connections[CLIENTS];
    struct sockaddr_in address;
    int listener = tcp_listener(&address);

    for (int i = 0; i < CLIENTS; i++)
        connections[i] = tcp_pair();
    connecting_socket(SOCK_STREAM, &address);
    use_up_descriptors();

    add(listener, EVFILT_READ, EV_DISPATCH);
    await_event(listener, EVFILT_READ, EV_DISPATCH, 0, 1);
    expect_failure(accept(listener, NULL, NULL), EMFILE);
    for (int i = 0; i < CLIENTS; i++)
        add(connections[i].ours, EVFILT_READ, 0);
    for (int i = 0; i < CLIENTS; i++)
        serve(connections[i]);
    change(1, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
    expect_event(1, EVFILT_USER, EV_ONESHOT, 0, 0);

    must(shutdown(connections[0].theirs, SHUT_WR));
    await_event(connections[0].ours, EVFILT_READ, EV_EOF, 0, 0);
    close(connections[0].ours);
    change(listener, EVFILT_READ, EV_ENABLE, 0, 0);
    await_event(listener, EVFILT_READ, EV_DISPATCH, 0, 1);
    add(must(accept(listener, NULL, NULL)), EVFILT_READ, 0);
    serve(connections[1]);
}

Test(limits, what_needs_a_descriptor_gives_EMFILE_and_works_once_there_is_one)
{
    int file = make_file("file", 0);
    const struct kevent changes[] = {
        make_change(SIGWINCH, EVFILT_SIGNAL, EV_ADD, 0, 0),
        make_change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0),
        make_change(unix_pair().ours, EVFILT_EXCEPT, EV_ADD, NOTE_OOB, 0),
        make_change(file, EVFILT_VNODE, EV_ADD, NOTE_OPEN, 0),
        make_change(0, EVFILT_FS, EV_ADD, 0, 0),
    };
    int spare = use_up_descriptors();

    for (int i = 0; i < COUNT_OF(changes); i++) {
        expect_failure(submit(kq, changes[i]), EMFILE);
        expect_unregistered(changes[i].ident, changes[i].filter);
        close(spare--);
        must(submit(kq, changes[i]));
    }
    /* It gives back the ones that it did get. */
    for (int i = 0; i < DESCRIPTORS_PER_KQUEUE; i++) {
        expect_failure(kqueue(), EMFILE);
        close(spare--);
    }
    must(kqueue());
}

/* Shedding the entry of such a descriptor takes a new epoll set, which cannot be had. */
Test(limits, a_descriptor_closed_unseen_at_the_limit_neither_starves_nor_spins)
{
    struct pair connection = unix_pair();
    struct pair closed = unix_pair();
    int copy = must(dup(closed.ours));

    add(connection.ours, EVFILT_READ, 0);
    add(copy, EVFILT_READ, 0);
    put(closed.theirs, 1);
    close_raw(copy);
    use_up_descriptors();
    /* The number has gone to one of those, so the library can tell. */
    expect_failure(try_change(copy, EVFILT_READ, EV_ENABLE, 0, 0), ENOENT);

    for (int i = 0; i < CLIENTS; i++)
        serve(connection);
    calls_forget();
    expect_quiet_for(100);
    cr_expect(system_calls() <= 100, "%s", calls_per_round(1));
}

Test(limits, a_file_in_too_many_kqueues_gives_ENOSPC)
{
    enum { MOST_NESTED_SETS = 500 };
    struct pair pipe = pipe_pair();
    const struct kevent change = make_change(pipe.ours, EVFILT_READ, EV_ADD, 0, 0);
    int queues[MOST_NESTED_SETS];

    need_descriptors(DESCRIPTORS_PER_KQUEUE * MOST_NESTED_SETS + LIMIT);
    for (int i = 0; i < MOST_NESTED_SETS; i++)
        must(submit(queues[i] = must(kqueue()), change));
    expect_failure(submit(kq, change), ENOSPC);
    expect_unregistered(pipe.ours, EVFILT_READ);

    put(pipe.theirs, 1);
    for (int i = 0; i < MOST_NESTED_SETS; i++)
        expect_event_on(queues[i], pipe.ours, EVFILT_READ, 0, 0, 1);
    close(queues[0]);
    must(submit(kq, change));
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);
}
