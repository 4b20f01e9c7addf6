/* An intrusive hash table keyed by a 64-bit number. All zeroes is an empty table. */
#ifndef SKQ_TABLE_H
#define SKQ_TABLE_H

#include "base.h"

struct table_node {
    struct table_node *next;
    uint64_t key;
};

struct table {
    struct table_node **buckets;
    size_t count;
    unsigned int bits; /* log2 of the number of buckets */
};

/* Neighbouring keys, such as descriptors, stay neighbours; only the high bits are scattered. */
static inline size_t table_bucket(uint64_t key, unsigned int bits)
{
    uint64_t scattered = ((key >> bits) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits);
    return (size_t)((key + scattered) & ((UINT64_C(1) << bits) - 1));
}

static inline struct table_node *table_find(const struct table *table, uint64_t key)
{
    if (table->buckets == NULL)
        return NULL;
    struct table_node *node = table->buckets[table_bucket(key, table->bits)];
    while (node != NULL && node->key != key)
        node = node->next;
    return node;
}

int skq_table_insert(struct table *table, struct table_node *node);
void skq_table_remove(struct table *table, struct table_node *node);

/* The node after `node`, or the first after NULL. The table must not change during a walk. */
struct table_node *skq_table_next(const struct table *table, const struct table_node *node);

/* Empties the table, and returns its nodes chained through `next`. */
struct table_node *skq_table_take_all(struct table *table);

#define TABLE_EACH(node, table)                                                                    \
    for (struct table_node *node = skq_table_next(table, NULL); node != NULL;                      \
         node = skq_table_next(table, node))

#endif
