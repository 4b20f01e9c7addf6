/* What the program has asked for a watched signal, and what follows from it. Async-signal-safe. */
#ifndef SKQ_SIGNAL_ACTION_H
#define SKQ_SIGNAL_ACTION_H

#include "source/signal_state.h"

enum treatment { TREATMENT_HANDLER, TREATMENT_NOTHING, TREATMENT_STOP, TREATMENT_KILL };

struct action *skq_action_current(int number);
enum treatment skq_action_treatment(int number);
enum treatment skq_handler_treatment(int number, signal_handler *handler);

/* Whether BSD would count this signal. */
bool skq_action_counts(const siginfo_t *info);

#endif
