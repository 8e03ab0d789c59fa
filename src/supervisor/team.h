/* team.h: the processes of the four roles that every server has.
 *
 * A *member* is started again whenever it ends. An *elder* is only waited for: it is what a member
 * becomes when the server stops, or when the supervisor of another release takes over. */
#pragma once

#include "supervisor/crew.h"
#include "supervisor/keeper.h"

enum team_role { TEAM_CONTROLLER, TEAM_EXECUTOR, TEAM_BUILDER, TEAM_ROUTER, TEAM_ROLE_COUNT };

struct team;

struct team_setup {
    uv_loop_t *loop;
    struct premises *premises;
    struct keeper *keeper;
    struct crew *crew;
    size_t routers;
    bool api_only;

    void (*on_ready)(void *arg);
    /* A member has ended, or could not be run, before it ever served. It will be tried again unless
     * this retires the team. was_killed tells a signal from a verdict of its own. */
    void (*on_failure)(const char *reason, bool was_killed, void *arg);
    void *arg;
};

/* Copies setup. saved is from team_save, or NULL. Starts nothing. */
struct team *team_new(const struct team_setup *setup, const json_t *saved);

void team_start(struct team *team, enum team_role role);
bool team_is_ready(const struct team *team, enum team_role role);

/* Makes every member an elder, and starts no more. */
void team_retire(struct team *team);
void team_signal_elders(const struct team *team, enum team_role role, int signal);
bool team_has_elders(const struct team *team, enum team_role role);

/* A child has been reaped, which may or may not be one of these. */
void team_note_exit(struct team *team, pid_t pid, int status);

/* Members and elders alike. */
json_t *team_save(const struct team *team);

void team_free(struct team *team);
