#include "table.h"

#include <stdlib.h>

enum { FEWEST_BITS = 4 };

static size_t bucket_count(const struct table *table)
{
    return table->buckets == NULL ? 0 : (size_t)1 << table->bits;
}

static void push(struct table_node **chain, struct table_node *node)
{
    node->next = *chain;
    *chain = node;
}

/* Without memory the table keeps its size, and only gets slower. */
static void resize(struct table *table, unsigned int bits)
{
    struct table_node **buckets = calloc((size_t)1 << bits, sizeof(struct table_node *));
    if (buckets == NULL)
        return;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct table_node *node = table->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            push(&buckets[table_bucket(node->key, bits)], node);
        }
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bits = bits;
}

int skq_table_insert(struct table *table, struct table_node *node)
{
    if (table->count >= bucket_count(table))
        resize(table, table->buckets == NULL ? FEWEST_BITS : table->bits + 1);
    if (table->buckets == NULL)
        return ENOMEM;
    push(&table->buckets[table_bucket(node->key, table->bits)], node);
    table->count++;
    return 0;
}

void skq_table_remove(struct table *table, struct table_node *node)
{
    /* Small tables never shrink, so that a loop that fills and empties one does not allocate. */
    const unsigned int kept_bits = 8;
    struct table_node **link = &table->buckets[table_bucket(node->key, table->bits)];

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
    if (table->bits > kept_bits && table->count < bucket_count(table) / 8)
        resize(table, table->bits - 1);
}

struct table_node *skq_table_next(const struct table *table, const struct table_node *node)
{
    if (node != NULL && node->next != NULL)
        return node->next;
    size_t start = node == NULL ? 0 : table_bucket(node->key, table->bits) + 1;
    for (size_t i = start; i < bucket_count(table); i++) {
        if (table->buckets[i] != NULL)
            return table->buckets[i];
    }
    return NULL;
}

struct table_node *skq_table_take_all(struct table *table)
{
    struct table_node *all = NULL;

    if (table->buckets == NULL)
        return NULL;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct table_node *node = table->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            push(&all, node);
        }
    }
    free(table->buckets);
    *table = (struct table){0};
    return all;
}
