/* consumer.h: one lane's member of a consumer group.
 *
 *     JOINING ── assigned ──► READING ── revoked ──► YIELDING ── calls have ended, ──► JOINING
 *                                                                and are committed
 *
 * librdkafka keeps the session alive, and the group waiting, until a revocation is answered. So the
 * answer can be put off while the loop goes on. */
#pragma once

#include "triggers/delivery/source.h"

struct consumer;

/* Borrows options. The caller calls consumer_serve whenever event_fd is readable. */
int consumer_new(struct inlet *inlet, const struct source_options *options, int event_fd,
                 struct consumer **ret, struct error *err);

void consumer_serve(struct consumer *consumer);

/* As in source_driver. */
void consumer_resume(struct consumer *consumer);
void consumer_acknowledge(struct consumer *consumer, struct message *message);
void consumer_release(struct consumer *consumer, const struct message *message);

/* Calls the inlet no more, tries a last commit, and then calls stopped, never before returning.
 * consumer_serve is needed until then. */
void consumer_stop(struct consumer *consumer, void (*stopped)(void *arg), void *arg);

/* Accepts NULL, or a stopped consumer. Leaves the group. It blocks, so it is not for the loop's
 * thread. */
void consumer_free(struct consumer *consumer);
