/* list.h: intrusive doubly linked lists. A node is a member of the thing listed, so nothing is
 * allocated. All zeros is an empty list, and a node that is in none. */
#pragma once

#include "base/macros.h"

struct list_node {
    struct list_node *previous, *next;
    struct list *owner;
};

struct list {
    struct list_node *first, *last;
    size_t length;
};

/* Does nothing to a node that is in no list. */
static inline void list_remove(struct list_node *node)
{
    struct list *list = node->owner;
    if (!list)
        return;
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    list->length--;
    *node = (struct list_node){0};
}

/* Both take the node out of the list that it is in, if any. */
static inline void list_append(struct list *list, struct list_node *node)
{
    list_remove(node);
    *node = (struct list_node){.previous = list->last, .owner = list};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->length++;
}

static inline void list_prepend(struct list *list, struct list_node *node)
{
    list_remove(node);
    *node = (struct list_node){.next = list->first, .owner = list};
    *(list->first ? &list->first->previous : &list->last) = node;
    list->first = node;
    list->length++;
}

/* node must be in no list. */
static inline void list_insert_before(struct list_node *next, struct list_node *node)
{
    struct list *list = next->owner;
    *node = (struct list_node){.previous = next->previous, .next = next, .owner = list};
    *(next->previous ? &next->previous->next : &list->first) = node;
    next->previous = node;
    list->length++;
}

static inline void *list_item_at(struct list_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

/* The thing that holds a node; NULL for NULL. */
#define LIST_ITEM(node, type, member) ((type *)list_item_at(node, offsetof(type, member)))
#define LIST_FIRST(list, type, member) LIST_ITEM((list)->first, type, member)

/* Declares item. The body may remove or free item, but no other member of the list. */
#define LIST_FOR_EACH(item, list, type, member)                                    \
    for (type *item = LIST_FIRST(list, type, member), *item##_next = NULL;         \
         item && (item##_next = LIST_ITEM(item->member.next, type, member), true); \
         item = item##_next)
