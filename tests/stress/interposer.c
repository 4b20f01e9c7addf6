#include "stress/interposer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 64 };

struct counter {
    const char *name;
    long calls;
};

struct hook {
    const char *call; /* NULL for none */
    void (*action)(void);
};

static _Thread_local struct counter counters[MOST_NAMES];
static _Thread_local int names;
static _Thread_local struct fault *planned;
static _Thread_local struct hook before, after;
static atomic_long live_blocks;
static atomic_long live_bytes;

static struct counter *counter_of(const char *name)
{
    for (int i = 0; i < names; i++) {
        if (counters[i].name == name || strcmp(counters[i].name, name) == 0)
            return &counters[i];
    }
    if (names == MOST_NAMES)
        abort();
    counters[names] = (struct counter){name, 0};
    return &counters[names++];
}

static bool is_among(int error, int failures)
{
    return (error == ENOMEM && (failures & MAY_ENOMEM)) ||
           (error == EMFILE && (failures & MAY_EMFILE)) ||
           (error == ENOSPC && (failures & MAY_ENOSPC)) ||
           (error == EINTR && (failures & MAY_EINTR)) ||
           (error == ENOSYS && (failures & MAY_ENOSYS));
}

static void run_hook(struct hook *hook, const char *name)
{
    if (hook->call == NULL || strcmp(name, hook->call) != 0)
        return;
    hook->call = NULL;
    hook->action();
}

bool intercept(const char *name, int failures)
{
    struct fault *fault = planned;

    run_hook(&before, name);
    counter_of(name)->calls++;
    if (fault == NULL || fault->injected == fault->burst || !is_among(fault->error, failures))
        return false;
    if (fault->spared > 0) {
        fault->spared--;
        return false;
    }
    if (fault->injected++ == 0)
        fault->first_victim = name;
    errno = fault->error;
    return true;
}

void fault_plan(struct fault *fault)
{
    planned = fault;
}

void run_before(const char *name, void (*action)(void))
{
    before = (struct hook){name, action};
}

void run_after(const char *name, void (*action)(void))
{
    after = (struct hook){name, action};
}

void call_returned(const char *name)
{
    run_hook(&after, name);
}

/* Relaxed, so that they order nothing that a thread sanitizer should find unordered. */
void heap_changed(long blocks, long bytes)
{
    atomic_fetch_add_explicit(&live_blocks, blocks, memory_order_relaxed);
    atomic_fetch_add_explicit(&live_bytes, bytes, memory_order_relaxed);
}

long heap_blocks(void)
{
    return live_blocks;
}

long heap_bytes(void)
{
    return live_bytes;
}

void calls_forget(void)
{
    names = 0;
}

long calls_to(const char *name)
{
    return counter_of(name)->calls;
}

long system_calls(void)
{
    long total = 0;

    for (int i = 0; i < names; i++)
        total += counters[i].calls;
    return total - calls_to("malloc");
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct counter *)left)->name, ((const struct counter *)right)->name);
}

const char *calls_per_round(int rounds)
{
    enum { LONGEST_ITEM = 48 };
    static _Thread_local char text[MOST_NAMES * LONGEST_ITEM];
    int length = 0;

    qsort(counters, (size_t)names, sizeof(counters[0]), by_name);
    for (int i = 0; i < names; i++) {
        if (counters[i].calls > 0)
            length += snprintf(text + length, LONGEST_ITEM, "%s%s %g", length > 0 ? ", " : "",
                               counters[i].name, (double)counters[i].calls / rounds);
    }
    return length > 0 ? text : "none";
}
