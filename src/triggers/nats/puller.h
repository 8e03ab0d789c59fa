/* puller.h: feeds an inlet from a JetStream consumer.
 *
 * The consumer's ack wait is short, so that what a killed controller held soon comes back. A puller
 * therefore keeps telling the server that it is still working on each message that it holds. */
#pragma once

#include "triggers/nats/link.h"

struct puller;

/* link is ready, and subscribed to its own inbox. group names the consumer, and is copied. */
struct puller *puller_new(struct inlet *inlet, const struct source_options *options,
                          struct link *link, const char *group);

/* Takes what has arrived, and asks for more if there is room. */
void puller_advance(struct puller *puller);

/* As in struct source_driver. */
void puller_acknowledge(struct puller *puller, struct message *message);
void puller_release(struct puller *puller, const struct message *message);

/* Hands back what it holds. The link must be closed next. Accepts NULL. */
void puller_free(struct puller *puller);
