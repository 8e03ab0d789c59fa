/* crew.h: the trigger controllers, which run only while the controller wants them.
 *
 *   controller: {"wanted":[TYPE...]}, the whole list, at its start and whenever that changes
 *
 * The list stands while the controller is away. A type with no installed program is left to whoever
 * registered it. Nothing that these programs do stops the server. */
#pragma once

#include "supervisor/premises.h"

struct crew;

/* Borrows premises. */
struct crew *crew_new(uv_loop_t *loop, const struct premises *premises);

/* Opens a line for a new controller, in place of the last. The caller owns *ret_socket. */
int crew_connect(struct crew *crew, int *ret_socket, struct error *err);

/* A child has been reaped, which may or may not be one of these. Accepts NULL. */
void crew_note_exit(struct crew *crew, pid_t pid, int status);

/* Asks every program to stop, and starts no more. */
void crew_dismiss(struct crew *crew);
bool crew_is_empty(const struct crew *crew);

/* Accepts NULL. Kills whatever still runs. */
void crew_free(struct crew *crew);
