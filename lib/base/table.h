/* An intrusive hash table keyed by a 64-bit number. All zeroes is an empty table. */
#ifndef SKQ_TABLE_H
#define SKQ_TABLE_H

#include "base/lock.h"

struct table_node {
    struct table_node *next;
    uint64_t key;
};

struct table {
    struct table_node **buckets;
    size_t count;
    unsigned int bits; /* log2 of the number of buckets */
};

struct table_node *skq_table_find(const struct table *table, uint64_t key);

/* `lock` is the table's guard. A borrower may look nodes up. */
int skq_table_insert(struct lock *lock, struct table *table, struct table_node *node);
void skq_table_remove(struct lock *lock, struct table *table, struct table_node *node);

/* The node after `node`, or the first after NULL. The table must not change during a walk. */
struct table_node *skq_table_next(const struct table *table, const struct table_node *node);

/* Empties the table, and returns its nodes chained through `next`. */
struct table_node *skq_table_take_all(struct lock *lock, struct table *table);

#define TABLE_EACH(node, table)                                                                    \
    for (struct table_node *node = skq_table_next(table, NULL); node != NULL;                      \
         node = skq_table_next(table, node))

#endif
