/*
 * Valid as C and as C++. The header comes first, to show that it needs no other, and twice, to try
 * the guard. The exit status is the line of the first check that fails.
 */
#include <sys/event.h>

#include <sys/event.h> /* NOLINT(readability-duplicate-include) */

#if defined(__GLIBC__) && !defined(TAILQ_HEAD)
#error "the header does not bring in <sys/queue.h>"
#endif

#include <stddef.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    if (!(condition))                                                                              \
    return __LINE__

#ifdef SPLITKQ_NOCOUNT
enum { COUNT_OF_THREE_BYTES = 1 };
#else
enum { COUNT_OF_THREE_BYTES = 3 };
#endif

/* Programs have members of these names, which no macro may rename. */
#if defined(kqueue) || defined(kqueue1) || defined(kqueuex) || defined(kevent) || defined(kevent64)
#error "a function of the header is a macro"
#endif

static char object[2];

static char *find_object(void)
{
    return object;
}

static int takes_integers_and_pointers(int fd, const char *text, uintptr_t word, uint64_t wide)
{
    struct kevent list[2];
    struct kevent *next = list;
    char *pointer = object;

    EV_SET(next++, pointer++, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 16, fd++);
    EV_SET(next++, fd++, EVFILT_PROC, EV_ADD | EV_EOF, NOTE_EXIT | NOTE_FORK, 0, find_object());
    CHECK(next == list + 2 && pointer == object + 1 && fd == 9);
    CHECK(list[1].ident == 8 && list[1].udata == object);

    /* Each as the other shows that neither lost a bit. */
    EV_SET(&list[1], list[0].udata, EVFILT_USER, 0, 0, 0, list[0].ident);
    CHECK(list[1].ident == 7 && list[1].udata == object);

    EV_SET(list, text, EVFILT_USER, 0, 0, 0, text);
    CHECK(list[0].udata == text);
    EV_SET(list, word, EVFILT_USER, 0, 0, 0, word);
    EV_SET(list, wide, EVFILT_USER, 0, 0, 0, wide);
    EV_SET(list, find_object, EVFILT_USER, 0, 0, 0, &find_object);
    EV_SET(list, -1, EVFILT_USER, 0, 0, 0, 0);
    CHECK(list[0].ident + 1 == 0 && !list[0].udata);
    EV_SET(list, object, EVFILT_USER, 0, 0, 0, NULL);
    CHECK(!list[0].udata);

#if defined(__cplusplus) && __cplusplus >= 201103L
    struct handle {
        handle() = default;
        handle(const handle &) = delete;
        operator char *() const
        {
            return object;
        }
    } converts;
    EV_SET(list, converts, EVFILT_USER, 0, 0, 0, converts);
    CHECK(list[0].udata == object);
    EV_SET(list, 0, EVFILT_USER, 0, 0, 0, nullptr);
    CHECK(!list[0].udata);
#endif
    return 0;
}

static int64_t count_of_three_bytes(int kq)
{
    static const struct timespec *no_timeout;
    struct kevent change;
    struct kevent64_s event;
    int ends[2];

    if (pipe(ends) < 0 || write(ends[1], "abc", 3) != 3)
        return -1;
    EV_SET(&change, ends[0], EVFILT_READ, EV_ADD, 0, 0, 0);
    EV_SET64(&event, 0, 0, 0, 0, -1, 0, 0, 0);
    if (kevent(kq, &change, 1, &change, 0, no_timeout) == 0)
        kevent64(kq, &event, 0, &event, 1, KEVENT_FLAG_IMMEDIATE, no_timeout);
    return event.data;
}

int main(void)
{
    int (*volatile const create)(void) = kqueue;

    CHECK(count_of_three_bytes(kqueue()) == COUNT_OF_THREE_BYTES);
    CHECK(count_of_three_bytes(create()) == COUNT_OF_THREE_BYTES);
    CHECK(count_of_three_bytes(kqueue1(0)) == COUNT_OF_THREE_BYTES);
    CHECK(count_of_three_bytes(kqueuex(KQUEUE_CLOEXEC)) == COUNT_OF_THREE_BYTES);
    CHECK(count_of_three_bytes(kqueuex(KQUEUE_NOCOUNT)) == 1);
    CHECK(kqueue1(-1) < 0 && kqueuex(~0U) < 0);
    return takes_integers_and_pointers(7, "text", 1, 2);
}
