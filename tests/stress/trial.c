#include "stress/trial.h"

#include "stress/interposer.h"

#include <sys/mman.h>

enum { BYSTANDERS = 3, BYSTANDER_IDENT = 1000000, LONG_BURST = 4 };

/* Shared with the trial's process. */
static struct outcome {
    struct fault fault;
    int descriptors;
    long blocks;
} * outcome;

static int faults_accounted_for;
static struct pair bystander_pipe;

bool has_met_fault(void)
{
    return outcome->fault.injected > 0;
}

bool was_refused(int result)
{
    int new_faults = outcome->fault.injected - faults_accounted_for;

    faults_accounted_for = outcome->fault.injected;
    require(result >= 0 || (new_faults > 0 && errno == outcome->fault.error));
    return result < 0;
}

void require_unregistered(uintptr_t ident, int filter)
{
    require(try_change(ident, filter, EV_DELETE, 0, 0) < 0 && errno == ENOENT);
}

void insist_on_add(uintptr_t ident, int filter, int flags, unsigned int fflags, int64_t data)
{
    while (was_refused(try_change(ident, filter, EV_ADD | flags, fflags, data)))
        require_unregistered(ident, filter);
}

void insist_on_change(uintptr_t ident, int filter, int flags, unsigned int fflags, int64_t data)
{
    while (was_refused(try_change(ident, filter, flags, fflags, data)))
        continue;
}

/* A program that cannot delete has no way to go on, so no fault excuses that. */
void insist_on_delete(uintptr_t ident, int filter)
{
    require(try_change(ident, filter, EV_DELETE, 0, 0) == 0);
    require_unregistered(ident, filter);
}

void stir_bystanders(void)
{
    require(write(bystander_pipe.theirs, "", 1) == 1);
    require(try_change(bystander_pipe.theirs, EVFILT_WRITE, EV_ENABLE | EV_KEEPUDATA, 0, 0) == 0);
    require(try_change(BYSTANDER_IDENT, EVFILT_USER, EV_KEEPUDATA, NOTE_TRIGGER, 0) == 0);
}

static void add_bystanders(void)
{
    bystander_pipe = pipe_pair();

    const struct kevent changes[BYSTANDERS] = {
        make_change((uintptr_t)bystander_pipe.ours, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0),
        make_change((uintptr_t)bystander_pipe.theirs, EVFILT_WRITE, EV_ADD | EV_DISPATCH, 0, 0),
        make_change(BYSTANDER_IDENT, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0),
    };
    for (int i = 0; i < BYSTANDERS; i++)
        require(submit(kq, with_udata(changes[i], 1U << i)) == 0);
    stir_bystanders();
}

/* Filter 0 waits for the bystanders alone. */
static struct kevent gather(uintptr_t ident, int filter)
{
    uintptr_t missing = (1U << BYSTANDERS) - 1;
    struct kevent wanted = {0};

    while (missing != 0 || wanted.filter != filter) {
        struct kevent events[2];
        int count;

        insist(count, kevent(kq, NULL, 0, events, COUNT_OF(events), &patience));
        require(count > 0);
        for (const struct kevent *event = events; event < events + count; event++) {
            bool is_level = !(event->flags & (EV_CLEAR | EV_ONESHOT | EV_DISPATCH));

            if (event->udata != NULL) {
                require(missing & (uintptr_t)event->udata);
                missing &= ~(uintptr_t)event->udata;
            } else {
                require(event->ident == ident && event->filter == filter);
                require(wanted.filter == 0 || is_level);
                wanted = *event;
            }
        }
    }
    return wanted;
}

struct kevent require_event(uintptr_t ident, int filter)
{
    struct kevent event = gather(ident, filter);

    stir_bystanders();
    return event;
}

void require_quiet(void)
{
    const struct timespec briefly = {0, MS / 10};
    struct kevent event;
    int count;

    gather(0, 0);
    insist(count, kevent(kq, NULL, 0, &event, 1, &briefly));
    require(count == 0);
    stir_bystanders();
}

static void (*current_scenario)(void);

static void run_trial(void)
{
    kq = kqueue();
    require(kq >= 0);
    add_bystanders();
    fault_plan(&outcome->fault);
    current_scenario();
    require_quiet();
    require(close(kq) == 0);
    fault_plan(NULL);

    reclaim();
    outcome->descriptors = count_descriptors();
    outcome->blocks = heap_blocks();
}

/* Returns how many calls were failed. */
static int sweep(int error, int burst, const struct outcome *faultless)
{
    for (int spared = 0;; spared++) {
        *outcome = (struct outcome){.fault = {.error = error, .spared = spared, .burst = burst}};
        int status = wait_status(start_child(run_trial));
        const char *victim = outcome->fault.first_victim;

        cr_expect(status == 0 && outcome->descriptors == faultless->descriptors &&
                      outcome->blocks <= faultless->blocks,
                  "\"%s\" %d times from call %d (%s): status %#x, %d descriptors for %d, "
                  "%ld blocks for %ld",
                  strerror(error), burst, spared, victim != NULL ? victim : "not reached", status,
                  outcome->descriptors, faultless->descriptors, outcome->blocks, faultless->blocks);
        if (victim == NULL)
            return spared;
    }
}

void fail_each_call_of(void (*scenario)(void))
{
    const int errors[] = {ENOMEM, EMFILE, ENOSPC, EINTR, ENOSYS};
    int trials = 0;

    outcome =
        mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert(outcome != MAP_FAILED);
    current_scenario = scenario;
    expect_child_to_pass(run_trial);

    const struct outcome faultless = *outcome;
    for (int i = 0; i < COUNT_OF(errors); i++) {
        /* In a burst, the calls that recover from the first fault fail too. */
        trials += sweep(errors[i], 1, &faultless);
        trials += sweep(errors[i], LONG_BURST, &faultless);
    }
    cr_assert(trials > 0, "no call of the library's was intercepted");
    cr_log_info("%s: %d trials", criterion_current_test->name, trials);
}
