/*
 * Checks that kevent() reports all that happens, and one-shot events only once, while peers send
 * and close and several threads collect.
 *
 * An episode has its own queues, threads and descriptors, and a number of rounds. A round causes a
 * known amount of events and then does nothing until all are reported, because any later write,
 * timer or change could make up for a lost edge or wake-up. So a loss shows as a stall.
 *
 * Episodes follow each other for five seconds, or for SPLITKQ_STRESS_SECONDS; 0 runs just one.
 * CONSERVATION_SEED is the first one's seed, and CONSERVATION_REPEAT=1 has them all use it: a seed
 * fixes what is done, but not how the threads interleave. To narrow a failure down, name features
 * of its plan in CONSERVATION_WITHOUT.
 */
#include "conservation/actions.h"
#include "conservation/channels.h"
#include "conservation/peers.h"
#include "conservation/waiters.h"

#include <inttypes.h>

enum { DEFAULT_SECONDS = 5, MOST_ACTIONS = 6 };

static const struct action {
    enum feature feature;
    const char *stage;
    void (*start)(void);
    void (*take)(void);
    void (*finish)(void);
} actions[] = {
    {WITH_USERS, "triggering", .start = users_start, .take = trigger_users},
    {WITH_TIMERS, "setting timers", .start = timers_start, .take = set_timers},
    {WITH_SIGNALS, "sending signals", .start = signals_start, .take = send_signals},
    {WITH_HANDLERS, "in malloc(), or in a handler that triggers", .start = handlers_start,
     .take = interrupt_malloc, .finish = handlers_finish},
    {WITH_HANDLERS, "waiting for a waiter's handler", .take = interrupt_a_waiter},
    {WITH_REBUILDS, "forcing a rebuild", .take = force_a_rebuild},
    {WITH_CANCELS, "cancelling a waiter", .take = cancel_a_waiter},
};

static void take_actions(void)
{
    for (int left = below(MOST_ACTIONS + 1); left > 0; left--) {
        const struct action *action = &ONE_OF(actions);

        if (plan.has[action->feature]) {
            note_stage(action->stage);
            action->take();
        }
    }
}

static void run_round(int round)
{
    note_stage("starting a round");
    waiters_replace();
    round_open();
    channels_order(round);
    if (one_in(4))
        take_actions();
    peers_release();
    take_actions();
    note_stage("waiting for the round's events");
    round_await();
    note_stage("waiting for the peers");
    peers_await();
    rebuilds_tidy();
}

static void start_episode(void)
{
    note_stage("starting the episode");
    watches_start();
    channels_open();
    peers_start();
    channels_register();
    for (int i = 0; i < COUNT_OF(actions); i++) {
        if (plan.has[actions[i].feature] && actions[i].start != NULL)
            actions[i].start();
    }
    waiters_start();
}

static void finish_episode(void)
{
    note_stage("waking the waiters to stop them");
    waiters_stop();
    note_stage("finishing the episode");
    check_queues_are_quiet();
    for (int i = 0; i < COUNT_OF(actions); i++) {
        if (plan.has[actions[i].feature] && actions[i].finish != NULL)
            actions[i].finish();
    }
    peers_stop();
    channels_close();
    watches_finish();
}

LONG_SUITE(conservation);

Test(conservation, every_event_is_reported)
{
    uint64_t first = setting("CONSERVATION_SEED", 1);
    uint64_t stride = setting("CONSERVATION_REPEAT", 0) ? 0 : 1;
    int64_t end =
        uptime() + (int64_t)setting("SPLITKQ_STRESS_SECONDS", DEFAULT_SECONDS) * 1000 * MS;
    uint64_t episodes = 0;
    uint64_t rounds = 0;

    plans_prepare();
    monitors_start(explain_outstanding);
    do {
        plan_draw(first + stride * episodes++);
        note_plan();
        start_episode();
        for (int round = 0; round < plan.rounds; round++, rounds++)
            run_round(round);
        finish_episode();
    } while (uptime() < end);
    monitors_stop();
    say("%" PRIu64 " rounds in %" PRIu64 " episodes, seeds %" PRIu64 " to %" PRIu64, rounds,
        episodes, first, plan.seed);
}
