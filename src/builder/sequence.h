/* sequence.h: does one slow thing after another, and can be interrupted. Loop thread only.
 *
 * Each function starts one thing, and nothing else may be started until it has led to next or to
 * on_failure. Neither is called before the function returns, and both may free the sequence. */
#pragma once

#include "base/digest.h"
#include "client/client.h"

struct sequence;

typedef void sequence_next_fn(void *arg);
typedef void sequence_failure_fn(const struct error *err, void *arg);

struct sequence *sequence_new(struct client *client, sequence_failure_fn *on_failure, void *arg);

/* Runs job on another thread. Until it is back, leave alone whatever it touches. */
void sequence_work(struct sequence *sequence, int (*job)(void *arg, struct error *err),
                   sequence_next_fn *next);

/* Sends the request again and again while the server is away, and gives next the reply,
 * whatever it says. Copies the path and the JSON, and borrows the rest. */
void sequence_call(struct sequence *sequence, const struct client_request *request,
                   client_done_fn *next);

/* Downloads into a memory file, which it puts in *file. */
void sequence_download(struct sequence *sequence, const char *path, int *file,
                       sequence_next_fn *next);

/* The same for a bundle that the controller has. */
void sequence_fetch(struct sequence *sequence, const char *namespace, const char *digest, int *file,
                    sequence_next_fn *next);

/* Gives the controller a step's output, and puts its digest in *stored. */
void sequence_store(struct sequence *sequence, const char *namespace, const int *file,
                    struct digest *stored, sequence_next_fn *next);

/* Has later requests go to another server. */
void sequence_turn_to(struct sequence *sequence, struct client *client);

/* Drops what is under way, or waits for it if it is a job, and then calls on_failure. Of several
 * reasons, the first counts. */
void sequence_fail(struct sequence *sequence, const char *format, ...) PRINTF_LIKE(2, 3);

/* Not while a job runs. */
void sequence_free(struct sequence *sequence);
