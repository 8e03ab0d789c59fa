/* crew.h: the trigger controllers, which run only while the controller wants them.
 *
 *   controller: {"wanted":[TYPE...]}, the whole list, at its start and whenever that changes
 *
 * The list stands while the controller is away. A type with no installed program is left to whoever
 * registered it. Nothing that these programs do stops the server. */
#pragma once

#include "supervisor/premises.h"

struct crew;

/* Borrows premises. saved is from crew_save, or NULL. drain_ms is how long a program has to finish
 * its deliveries when it is renewed. */
struct crew *crew_new(uv_loop_t *loop, const struct premises *premises, int64_t drain_ms,
                      const json_t *saved);
json_t *crew_save(const struct crew *crew);

/* Has each program that came from crew_save stop, and then starts it again. */
void crew_renew(struct crew *crew);

/* Opens a line for a new controller, in place of the last. The caller owns *ret_socket. */
int crew_connect(struct crew *crew, int *ret_socket, struct error *err);

/* A child has been reaped, which may or may not be one of these. */
void crew_note_exit(struct crew *crew, pid_t pid, int status);

/* Asks every program to stop, and starts no more. */
void crew_dismiss(struct crew *crew);
void crew_kill(const struct crew *crew);
bool crew_is_empty(const struct crew *crew);

/* It must be empty. */
void crew_free(struct crew *crew);
