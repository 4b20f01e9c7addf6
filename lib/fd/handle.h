/*
 * A handle is the part of a kqueue that lock-free code may touch: its descriptors, and the count
 * of references to it. It is to a queue what the kernel's struct file is to a socket.
 *
 * Its memory is reused and never freed, so it is safe to try for a reference through a pointer
 * that has gone stale. Unless it says otherwise, everything here is async-signal-safe.
 */
#ifndef SKQ_HANDLE_H
#define SKQ_HANDLE_H

#include "fd/wakeup.h"

struct subscription;

/* The epoll sets under the root. The first two are always open, the others from first use. */
enum set_id {
    SET_READ,
    SET_WRITE,
    SET_EXCEPT,
    SET_EMPTY,
    SET_PROCDESC,
    /*
     * Not under the root, but a copy of it. Linux allows a chain of five epolls, so kqueues nest
     * four deep if an inner root goes straight into the outer one.
     */
    SET_ROOT,
    SET_COUNT
};

struct handle_ops {
    size_t size; /* of the structure that begins with the handle */
    /* The last reference to a closed handle has gone. This may be a signal handler. */
    void (*release)(struct handle *handle);
    /* Returns once whoever is at work on it, with a number that may have moved, has done. */
    void (*synchronize)(struct handle *handle);
    /* Some time later, in kqueue(), its memory is wanted again. */
    void (*destroy)(struct handle *handle);
};

struct handle {
    /* These outlive the kqueue. */
    atomic_uint references; /* see handle.c */
    const struct handle_ops *ops;
    struct handle *next_allocated;
    size_t serial;              /* constant: how many were allocated before it */
    struct handle *group;       /* constant: the oldest of its group, which a walk meets last */
    atomic_int in_use;          /* in that one: how many of the group are not in the pool */
    struct handle *next_unused; /* under the pool's mutex, or by whoever released it */

    uint64_t id;            /* constant; never 0, and never reused */
    atomic_int numbers;     /* the program's descriptors for it, where we see them close */
    atomic_int root;        /* the one of them that was used last */
    int label;              /* constant; see unhooked.c */
    atomic_bool is_missing; /* see unhooked.c */
    _Atomic(struct subscription *) posted;
    struct wakeup wakeup;
    struct private_fd sets[SET_COUNT];
    struct list privates; /* under the kqueue's lock */
};

static inline int set_fd(const struct handle *handle, enum set_id set)
{
    return private_number(&handle->sets[set]);
}

/* Not async-signal-safe. A handle with no descriptors, to which no reference can be had yet. */
struct handle *skq_handle_allocate(const struct handle_ops *ops, int root);
/* Not async-signal-safe. Opens its first descriptors, and takes a reference; or releases it. */
int skq_handle_open(struct handle *handle);
/* Not async-signal-safe. Opens a set under the root, unless it is open. */
int skq_handle_open_set(struct handle *handle, enum set_id set);

/* A reference keeps its descriptors open and its memory its own. A closed one gives no more. */
bool skq_handle_try_get(struct handle *handle);
void skq_handle_put(struct handle *handle);

/* With a reference. Wakes every sleeper. */
void skq_handle_close(struct handle *handle);
bool skq_handle_is_closed(const struct handle *handle);

/* Puts `handle`, and gets the next open one. NULL stands before the first and after the last. */
struct handle *skq_handle_next(struct handle *handle);

#define FOR_EACH_HANDLE(handle)                                                                    \
    for (struct handle *handle = skq_handle_next(NULL); handle != NULL;                            \
         handle = skq_handle_next(handle))

/* 0 if `fd` names this handle's root; ENOENT if it names some other epoll. */
int skq_handle_probe_root(struct handle *handle, int fd);

/* Has the root watch the epoll at `fd`, and then, unless `old` is -1, no longer the one there. */
int skq_handle_link_set(struct handle *handle, int fd, int old);

/* A private descriptor has moved, and is still open under its old number too. */
void skq_handle_follow_move(struct handle *handle, const struct private_fd *moved, int old);

/* In a child, once no handle has a descriptor left: closes them all. */
void skq_handles_disinherit(void);

#endif
