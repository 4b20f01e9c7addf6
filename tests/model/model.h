/*
 * What a kqueue should report, worked out from FreeBSD's rules and docs/differences.md. The model
 * shares nothing with the library and makes no system call: the steps tell it what they did.
 */
#ifndef TESTS_MODEL_MODEL_H
#define TESTS_MODEL_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/event.h>

enum { MOST_NUMBERS = 1024, MOST_REGISTRATIONS = 256 };
/* Linux allows 50 nested paths to one file, and these two keep within that. */
enum { MOST_NESTED = 3, MOST_REFERENCES = 5 };

/* MAYBE is for what the rules leave open. Each use of it says why. */
enum certainty { NO, MAYBE, YES };

enum kind { PIPE_READER, PIPE_WRITER, SOCKET, REGULAR, QUEUE };

/* An open file, which any count of descriptors can name. */
struct file {
    enum kind kind;
    int references;
    struct file *peer;
    int64_t unread;
    bool receiving_ended;
    bool sending_ended;
    bool was_shut; /* by its own SHUT_WR, which may take its WRITE events out of epoll's order */
    int64_t size;
    int64_t offset;
    /* Buffer accounting is Linux's own, so the steps measure these two. */
    bool writable;
    int64_t space;
    bool was_watched;
    bool was_inner;
    bool was_outer;
    bool is_shuffled; /* a kqueue whose READ and WRITE events are in no set order */
    bool had_number[MOST_NUMBERS];
    struct file *older;
};

struct registration {
    struct file *queue;
    struct file *file;    /* NULL unless the ident is a descriptor */
    struct kevent stored; /* with the flags that its events carry */
    bool enabled;
    bool forced;
    bool polls;             /* EV_POLL */
    bool may_inherit_place; /* from an earlier registration, since deleted */
    bool was_reported;      /* since its latest change */
    int64_t count;          /* signals sent, timer expiries, or 1 for a trigger */
    enum certainty queued;
    enum certainty last_condition;
    int64_t last_data;
    /* It took its place in the queue between these two moments. */
    uint64_t earliest;
    uint64_t latest;
};

struct model {
    bool sees_close;
    bool looks_again; /* a timer of the library's may wake a kqueue at any time */
    uint64_t moment;
    struct file *newest;
    struct file *files[MOST_NUMBERS];
    int registration_count;
    struct registration registrations[MOST_REGISTRATIONS];
};
extern struct model model;

/* Moves a cursor, which starts as NULL, through every registration. */
static inline bool next_registration(struct registration **cursor)
{
    *cursor = *cursor != NULL ? *cursor + 1 : model.registrations;
    return *cursor < model.registrations + model.registration_count;
}

/* files.c: descriptors, and what happens to the things behind them */

void model_reset(bool sees_close);
struct file *file_at(uintptr_t number);
struct file *model_open(int number, enum kind kind);
void model_dup(struct file *file, int number);
void model_close(int number);
void model_release(struct file *file);
void model_send(struct file *file, int64_t count);
void model_receive(struct file *file, int64_t count);
void model_shutdown(struct file *file, bool receiving, bool sending);
void model_resize(struct file *file, int64_t size);
void model_seek(int number, int64_t offset);
void model_read_file(struct file *file, int64_t count);
void model_raise(int number);

/* changes.c */

struct registration *find_registration(const struct file *queue, uintptr_t ident, int filter);
void remove_registration(struct registration *registration);
/* Applies a change. Returns the entry that would report its success or failure. */
struct kevent model_change(struct file *queue, const struct kevent *change);
/* True if the rules do not say whether this change fails. */
bool is_unpredictable(const struct file *queue, const struct kevent *change);

/* filters.c */

struct evaluation {
    enum certainty holds;
    bool at_end;
    unsigned int fflags;
    int64_t least_data;
    int64_t most_data;
};
struct evaluation evaluate(const struct registration *registration);
bool is_nested(const struct registration *registration);
bool follows_offset(const struct registration *registration);
bool is_found_by_looking(const struct registration *registration);
bool has_added_edges(const struct registration *registration);

/* readiness.c */

void enqueue(struct registration *registration, enum certainty queued);
/* Its source signals, or a modification evaluates it. */
void activate(struct registration *registration, enum certainty signalled);
/* Something happened that Linux may pass on to whoever watches this kqueue, or any if NULL. */
void stir(const struct file *queue);
/* Queues what has become ready. To be called after anything has changed. */
void settle(void);
enum certainty is_due(const struct registration *registration);
/* Counts what a call on the kqueue would return, given room. */
int count_due(const struct file *queue, enum certainty at_least);
/* Counts what has to show from outside it, without a call. */
int count_visible(const struct file *queue);

/* delivery.c */

void verify_same(const struct kevent *event, const struct kevent *expected);
/* Checks the events of one call, and consumes them. */
void model_deliver(struct file *queue, const struct kevent *events, int count, int room);

#endif
