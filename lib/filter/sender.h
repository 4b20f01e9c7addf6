/*
 * BSD wakes a TCP sender whenever its bytes are acknowledged, and Linux only after refusing a
 * write. So after an event under EV_CLEAR we look whether the program has written: at the next
 * scan, at a few deadlines, and then only while the kqueue is in use anyway. All under the queue's
 * lock.
 */
#ifndef SKQ_SENDER_H
#define SKQ_SENDER_H

#include "core/knote.h"
#include "filter/socket.h"

struct sender {
    struct knote *knote; /* NULL unless we are looking */
    struct list link;    /* among the idle senders, once its deadlines have run out */
    struct traffic at_event;
    uint64_t written; /* at the last look */
    uint8_t step;     /* the deadlines that it has had since the event */
    uint8_t streak;   /* events in a row that it has answered with a write before the next scan */
    bool receives;    /* bytes came in between the last two events */
    bool only_sends;  /* bytes went out between them, and none came in */
    bool is_blind;    /* TCP_INFO has no counters here */
};

/* An event has been delivered. Does nothing unless the socket is TCP's. */
void skq_sender_start(struct queue *queue, struct sender *sender, struct knote *knote);
void skq_sender_stop(struct queue *queue, struct sender *sender);

/* Whether it is owed another event. If not, this arranges the next look. */
bool skq_sender_look(struct queue *queue, struct sender *sender);

#endif
