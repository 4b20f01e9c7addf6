/*
 * The files that an ordinary kevent() runs through, compiled as one so that FLATTEN can reach
 * across them. The kernel's mitigations clear the processor's return predictions, so each call
 * frame that is open during a system call costs a misprediction afterwards.
 */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "change.c"
#include "entry.c"
#include "filter/descriptor.c"
#include "filter/read.c"
#include "harvest.c"
#include "kevent.c"
#include "knote.c"
#include "scan.c"
#include "wait.c"
// NOLINTEND(bugprone-suspicious-include)
