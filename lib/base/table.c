/* Growing, shrinking and walking a hash table. */
#include "base/table.h"

enum { FEWEST_BITS = 4 };

/* Neighbouring keys, such as descriptors, stay neighbours; only the high bits are scattered. */
static size_t table_bucket(uint64_t key, unsigned int bits)
{
    uint64_t scattered = ((key >> bits) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits);
    return (size_t)((key + scattered) & ((UINT64_C(1) << bits) - 1));
}

struct table_node *skq_table_find(const struct table *table, uint64_t key)
{
    if (table->buckets == NULL)
        return NULL;
    struct table_node *node = table->buckets[table_bucket(key, table->bits)];
    while (node != NULL && node->key != key)
        node = node->next;
    return node;
}

static size_t bucket_count(const struct table *table)
{
    return table->buckets == NULL ? 0 : (size_t)1 << table->bits;
}

static void push_node(struct table_node **chain, struct table_node *node)
{
    node->next = *chain;
    *chain = node;
}

/* Without memory the table keeps its size, and only gets slower. */
COLD static void resize_table(struct lock *lock, struct table *table, unsigned int bits)
{
    struct table_node **old = table->buckets;
    struct table_node **buckets = skq_allocate(lock, sizeof(struct table_node *) << bits);

    if (buckets == NULL)
        return;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct table_node *node = table->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            push_node(&buckets[table_bucket(node->key, bits)], node);
        }
    }
    table->buckets = buckets;
    table->bits = bits;
    skq_deallocate(lock, old);
}

int skq_table_insert(struct lock *lock, struct table *table, struct table_node *node)
{
    if (table->count >= bucket_count(table))
        resize_table(lock, table, table->buckets == NULL ? FEWEST_BITS : table->bits + 1);
    if (table->buckets == NULL)
        return ENOMEM;
    push_node(&table->buckets[table_bucket(node->key, table->bits)], node);
    table->count++;
    return 0;
}

void skq_table_remove(struct lock *lock, struct table *table, struct table_node *node)
{
    /* Small tables never shrink, so that a loop that fills and empties one does not allocate. */
    const unsigned int kept_bits = 8;
    struct table_node **link = &table->buckets[table_bucket(node->key, table->bits)];

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
    if (table->bits > kept_bits && table->count < bucket_count(table) / 8)
        resize_table(lock, table, table->bits - 1);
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

struct table_node *skq_table_take_all(struct lock *lock, struct table *table)
{
    struct table_node *all = NULL;

    if (table->buckets == NULL)
        return NULL;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct table_node *node = table->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            push_node(&all, node);
        }
    }
    struct table_node **buckets = table->buckets;
    *table = (struct table){0};
    skq_deallocate(lock, buckets);
    return all;
}
