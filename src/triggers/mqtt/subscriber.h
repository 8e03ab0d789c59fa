/* subscriber.h: the connection that receives a trigger's messages.
 *
 * libmosquitto queues a message's PUBACK as it reads it, and has no way to put that off. So nothing
 * at all is written while any message that was read is not yet safe:
 *
 *     read, and push ──► the first is safe: stop reading ──► all are safe: write ──► read...
 *
 * That also holds back keep-alives, so it suits a wait for a disk but not one for a function: every
 * message is handed over to the built-in queue. */
#pragma once

#include "triggers/delivery/source.h"

struct subscriber;

struct subscriber *subscriber_open(struct inlet *inlet, const struct source_options *options);
void subscriber_resume(struct subscriber *subscriber);
void subscriber_acknowledge(struct subscriber *subscriber, const struct message *message);

/* Frees it, and ends with inlet_closed. */
void subscriber_close(struct subscriber *subscriber);

/* The caller frees it. */
char *subscriber_client_id(const struct source_options *options);
