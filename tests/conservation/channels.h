/* Connections and pipes. The waiters have one end of each, and a peer has the other. */
#ifndef TESTS_CONSERVATION_CHANNELS_H
#define TESTS_CONSERVATION_CHANNELS_H

#include "conservation/watch.h"

enum { MOST_PIECES = 3 };

enum ending { ENDS_BY_SHUTDOWN, ENDS_BY_CLOSE, ENDS_BY_RESET };

/* In memory that is shared with the peers' processes. */
struct channel {
    /* Constant. */
    enum kind kind;
    int peer;
    int last_round;
    enum ending ending;
    struct watch *reader; /* either may be NULL; they share a lock */
    struct watch *writer;

    int ours;   /* under that lock; -1 once closed */
    int theirs; /* the peer's while it runs; -1 once closed */
    atomic_bool has_ended;

    /* What the peer does in this round. The main thread writes it while the peers are idle. */
    struct orders {
        int pieces;
        int piece_size;
        int to_receive;
        bool ends;
    } orders;
};

extern struct channel *channels;
extern int channel_count;

void channels_open(void);
void channels_register(void);
void channels_close(void);

/* Draws the orders for a round, and enters them in the accounts. */
void channels_order(int round);

/* Zeroed memory that forked children share. */
void *map_shared(size_t size);
void reset_on_close(int fd);

#endif
