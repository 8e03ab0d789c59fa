/* producer.h: writes one source's replies and dead letters. */
#pragma once

#include "triggers/delivery/source.h"

struct producer;

/* Borrows options. The caller calls producer_serve whenever event_fd is readable. */
int producer_new(struct inlet *inlet, const struct source_options *options, int event_fd,
                 struct producer **ret, struct error *err);

/* Ends in inlet_published. */
void producer_send(struct producer *producer, struct publication *publication);

void producer_serve(struct producer *producer);

/* Accepts NULL. Drops what is under way. It blocks, so it is not for the loop's thread. */
void producer_free(struct producer *producer);
