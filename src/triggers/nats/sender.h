/* sender.h: publishes replies and dead letters.
 *
 * If a stream takes the subject, the message counts as sent once the stream has stored it. If none
 * does, or it has no_ack, a reply is just sent, and a dead letter is refused, as it may be lost. */
#pragma once

#include "triggers/nats/link.h"

struct sender;

/* link is ready. own_subject, which is borrowed, is what the trigger reads. Unless it
 * expects JetStream, a server that will not list its streams is taken to have none. */
struct sender *sender_new(struct inlet *inlet, struct link *link, const char *own_subject,
                          bool expects_jetstream);

/* Ends with inlet_published. */
void sender_publish(struct sender *sender, struct publication *publication);

/* The link must be closed next. Accepts NULL. */
void sender_free(struct sender *sender);
