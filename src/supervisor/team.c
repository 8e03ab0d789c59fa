#include "supervisor/team.h"

#include "base/list.h"
#include "base/log.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/timer.h"
#include "supervisor/launch.h"

enum { LONGEST_RESTART_DELAY_MS = 1000 };

static const char *const role_names[TEAM_ROLE_COUNT] = {
    [TEAM_CONTROLLER] = "controller",
    [TEAM_EXECUTOR] = "executor",
    [TEAM_BUILDER] = "builder",
    [TEAM_ROUTER] = "router",
};

struct member {
    struct list_node node;
    struct team *team;
    enum team_role role;
    char *name;
    struct launch launch;
    bool has_served;
    int line; /* carries the briefing down and "ready" up */
    struct poller *line_poller;
    struct timer *restart;
};

struct elder {
    struct list_node node;
    pid_t pid;
};

struct team {
    struct team_setup setup;
    struct list members[TEAM_ROLE_COUNT], elders[TEAM_ROLE_COUNT];
};

static void add_elder(struct team *team, enum team_role role, pid_t pid)
{
    if (pid <= 0)
        return;
    struct elder *elder = xmalloc(sizeof *elder);
    *elder = (struct elder){.pid = pid};
    list_append(&team->elders[role], &elder->node);
}

static void remove_elder(struct elder *elder)
{
    list_remove(&elder->node);
    free(elder);
}

static void close_line(struct member *member)
{
    poller_free(take_ptr(&member->line_poller));
    close_fd(&member->line);
}

static void hear_out(struct member *member)
{
    char byte;
    if (member->line >= 0 && read(member->line, &byte, 1) == 1)
        member->has_served = true;
    close_line(member);
}

static void on_line(int events, void *arg)
{
    (void)events;
    struct member *member = arg;
    const struct team_setup *setup = &member->team->setup;
    hear_out(member);
    setup->on_ready(setup->arg);
}

static json_t *list_pids(const struct team *team, enum team_role role)
{
    json_t *pids = json_array();
    LIST_FOR_EACH(elder, &team->elders[role], struct elder, node)
        json_array_append_new(pids, json_integer(elder->pid));
    LIST_FOR_EACH(member, &team->members[role], struct member, node)
        if (member->launch.pid)
            json_array_append_new(pids, json_integer(member->launch.pid));
    return pids;
}

json_t *team_save(const struct team *team)
{
    json_t *saved = json_object();
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++)
        json_object_set_new(saved, role_names[role], list_pids(team, role));
    return saved;
}

static int spawn(struct member *member, struct error *err)
{
    const struct team_setup *setup = &member->team->setup;
    struct premises *premises = setup->premises;

    AUTO_CLOSE int to_us = -1;
    int r = 0;
    if (member->role == TEAM_CONTROLLER)
        r = crew_connect(setup->crew, &to_us, err);
    else if (member->role == TEAM_EXECUTOR)
        r = keeper_connect(setup->keeper, &to_us, err);
    if (r < 0)
        return r;
    if (setup->api_only)
        crew_dismiss(setup->crew);

    const int sockets[][ROLE_SOCKET_COUNT] = {
        [TEAM_CONTROLLER] = {premises->api_socket, premises->local_api_socket, to_us},
        [TEAM_EXECUTOR] = {premises->executor_socket, to_us, -1},
        [TEAM_BUILDER] = {-1, -1, -1},
        [TEAM_ROUTER] = {premises->public_socket, premises->invoke_socket, premises->call_socket},
    };
    json_object_set_new(premises->briefing, "running", team_save(member->team));
    r = launch_role(&member->launch, premises, member->name, sockets[member->role], &member->line,
                    err);
    if (r == 0)
        member->line_poller = poller_new(setup->loop, member->line, UV_READABLE, on_line, member);
    return r;
}

/* The member may be gone on return. */
static void restart_later(struct member *member, const char *reason, bool was_killed)
{
    const struct team_setup *setup = &member->team->setup;
    timer_start(member->restart, launch_next_delay(&member->launch, LONGEST_RESTART_DELAY_MS));
    if (member->has_served)
        log_warning("%s; starting it again", reason);
    else
        setup->on_failure(reason, was_killed, setup->arg);
}

static void start(void *arg)
{
    struct member *member = arg;
    struct error err;
    int r = spawn(member, &err);
    if (r < 0) {
        error_wrap(&err, r, "the %s could not start", member->name);
        restart_later(member, err.message, false);
    }
}

static void add_member(struct team *team, enum team_role role, char *name)
{
    struct member *member = xmalloc(sizeof *member);
    *member = (struct member){.team = team, .role = role, .name = name, .line = -1};
    member->restart = timer_new(team->setup.loop, start, member);
    list_append(&team->members[role], &member->node);
    timer_start(member->restart, 0);
}

void team_start(struct team *team, enum team_role role)
{
    if (team->setup.api_only && role != TEAM_CONTROLLER)
        return;
    if (role != TEAM_ROUTER)
        add_member(team, role, xstrdup(role_names[role]));
    else
        for (size_t i = 0; i < team->setup.routers; i++)
            add_member(team, role, xasprintf("%s-%zu", role_names[role], i));
}

bool team_is_ready(const struct team *team, enum team_role role)
{
    LIST_FOR_EACH(member, &team->members[role], struct member, node)
        if (!member->has_served)
            return false;
    return true;
}

static void on_exit_of(struct member *member, int status)
{
    member->launch.pid = 0;
    hear_out(member);
    /* One that exits before it has served has said why. */
    bool has_given_up = !member->has_served && WIFEXITED(status);
    AUTO_FREE char *reason =
        xasprintf("the %s %s", member->name,
                  has_given_up ? "could not start" : process_describe_ending(status).text);
    restart_later(member, reason, !WIFEXITED(status));
}

void team_note_exit(struct team *team, pid_t pid, int status)
{
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++) {
        LIST_FOR_EACH(elder, &team->elders[role], struct elder, node)
            if (elder->pid == pid)
                remove_elder(elder);
        LIST_FOR_EACH(member, &team->members[role], struct member, node) {
            if (member->launch.pid == pid) {
                on_exit_of(member, status);
                return;
            }
        }
    }
}

void team_retire(struct team *team)
{
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++) {
        LIST_FOR_EACH(member, &team->members[role], struct member, node) {
            add_elder(team, role, member->launch.pid);
            close_line(member);
            timer_free(member->restart);
            list_remove(&member->node);
            free(member->name);
            free(member);
        }
    }
}

void team_signal_elders(const struct team *team, enum team_role role, int signal)
{
    LIST_FOR_EACH(elder, &team->elders[role], struct elder, node)
        kill(elder->pid, signal);
}

bool team_has_elders(const struct team *team, enum team_role role)
{
    return team->elders[role].length > 0;
}

struct team *team_new(const struct team_setup *setup, const json_t *saved)
{
    struct team *team = xmalloc(sizeof *team);
    *team = (struct team){.setup = *setup};
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++) {
        const json_t *pids = json_at(saved, role_names[role]);
        for (size_t i = 0; i < json_array_size(pids); i++)
            add_elder(team, role, (pid_t)json_integer_value(json_array_get(pids, i)));
    }
    return team;
}

void team_free(struct team *team)
{
    team_retire(team);
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++)
        LIST_FOR_EACH(elder, &team->elders[role], struct elder, node)
            remove_elder(elder);
    free(team);
}
