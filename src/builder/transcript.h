/* transcript.h: one build's log, on its way to the controller. Loop thread only.
 *
 * It never holds the build up and never loses a line by chance, since it has room for all that it
 * will send: of an output that is too long, it keeps the beginning and the end. */
#pragma once

#include "builder/secrecy.h"
#include "client/client.h"
#include "model/revision.h"

struct transcript;

/* Borrows revision and secrecy. */
struct transcript *transcript_new(struct client *client, const struct revision *revision,
                                  const struct secrecy *secrecy);

/* Adds what a step has printed. */
void transcript_write(struct transcript *transcript, struct slice bytes);

/* Ends a step's output, and returns its last lines, masked. The caller frees them. */
char *transcript_end_step(struct transcript *transcript);

/* Adds a line of the platform's own, which must hold no secret. */
void transcript_note(struct transcript *transcript, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends what is left, frees the transcript and calls done, never before returning. */
void transcript_close(struct transcript *transcript, void (*done)(void *arg), void *arg);
