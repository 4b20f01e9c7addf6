/* The threads and processes at the far ends of the channels. They make no use of kqueue. */
#ifndef TESTS_CONSERVATION_PEERS_H
#define TESTS_CONSERVATION_PEERS_H

void peers_start(void);
void peers_stop(void);

/* Has them carry out the channels' orders, and waits until they have. */
void peers_release(void);
void peers_await(void);

#endif
