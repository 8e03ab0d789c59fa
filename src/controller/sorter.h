/* sorter.h: deals with what is in the wrong place, a slice at a time, so that other writes go on.
 *
 * A topic's unclaimed events move to the triggers that now want them. A deleted trigger's events
 * become dead letters, and its log goes. */
#pragma once

#include "controller/post.h"

struct sorter *sorter_new(struct post *post);

/* Has a mailbox or a log looked at. That does nothing to one that is in the right place. */
void sorter_add(struct sorter *sorter, const char *name);

/* The same for the topics of one trigger, or of all. */
void sorter_review(struct sorter *sorter, const struct directory_trigger *trigger);
void sorter_review_all(struct sorter *sorter);
