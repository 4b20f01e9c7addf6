/* What the library does when it is loaded, and in a forked child. */
#ifndef SKQ_START_H
#define SKQ_START_H

/* Call before making a kqueue. */
int skq_start(void);

#endif
