/*
 * What the main thread does while the peers send. Each action causes only so many events and enters
 * them in the accounts, so that the round can end in silence.
 */
#ifndef TESTS_CONSERVATION_ACTIONS_H
#define TESTS_CONSERVATION_ACTIONS_H

void users_start(void);
void trigger_users(void);

void timers_start(void);
void set_timers(void);

void signals_start(void);
void send_signals(void);

void handlers_start(void);
void interrupt_malloc(void);
void interrupt_a_waiter(void);
void handlers_finish(void);

void force_a_rebuild(void);
/* At the end of a round. */
void rebuilds_tidy(void);

#endif
