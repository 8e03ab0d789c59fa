#include "supervisor/crew.h"

#include <signal.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/map.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/timer.h"
#include "sandbox/packet.h"
#include "supervisor/launch.h"

enum { STOP_TIMEOUT_MS = 5000, LONGEST_RESTART_DELAY_MS = 5000 };

struct crew {
    uv_loop_t *loop;
    const struct premises *premises;
    int64_t drain_ms;
    struct map hands; /* by role name */
    int line;
    struct poller *line_poller;
};

/* One type's program, for as long as it is wanted or still runs. */
struct hand {
    struct crew *crew;
    char *name;
    struct launch launch;
    bool wanted;
    bool is_inherited;   /* its process is from before an upgrade */
    bool stopping;       /* it has had its SIGTERM, so its exit is no failure */
    struct timer *timer; /* starts it while it is down, and kills it while it is stopping */
};

static void hand_free(struct hand *hand)
{
    map_remove(&hand->crew->hands, slice_of(hand->name));
    timer_free(hand->timer);
    free(hand->name);
    free(hand);
}

static void restart_later(struct hand *hand)
{
    timer_start(hand->timer, launch_next_delay(&hand->launch, LONGEST_RESTART_DELAY_MS));
}

static void on_timer(void *arg)
{
    static const int no_sockets[ROLE_SOCKET_COUNT] = {-1, -1, -1};

    struct hand *hand = arg;
    if (hand->launch.pid) {
        kill(hand->launch.pid, SIGKILL);
        return;
    }
    AUTO_CLOSE int line = -1;
    struct error err;
    if (launch_role(&hand->launch, hand->crew->premises, hand->name, no_sockets, &line, &err) < 0) {
        log_error("cannot start the %s: %s", hand->name, err.message);
        restart_later(hand);
    }
}

static struct hand *hand_new(struct crew *crew, const char *name)
{
    struct hand *hand = xmalloc(sizeof *hand);
    *hand = (struct hand){.crew = crew, .name = xstrdup(name), .wanted = true};
    hand->timer = timer_new(crew->loop, on_timer, hand);
    map_put(&crew->hands, slice_of(hand->name), hand);
    return hand;
}

static void hire(struct crew *crew, const char *type)
{
    AUTO_FREE char *name = xasprintf(ROLE_TRIGGER "%s", type);
    struct hand *hand = map_get(&crew->hands, slice_of(name));
    if (hand) {
        hand->wanted = true;
        return;
    }
    AUTO_FREE char *program = xasprintf(ROLE_TRIGGER_PROGRAM "%s", type);
    AUTO_FREE char *path = installation_path(program);
    if (access(path, F_OK) == 0)
        timer_start(hand_new(crew, name)->timer, 0);
}

static void ask_to_stop(struct hand *hand, int64_t patience_ms)
{
    if (hand->stopping)
        return;
    hand->stopping = true;
    kill(hand->launch.pid, SIGTERM);
    timer_start(hand->timer, patience_ms);
}

static void staff(struct crew *crew, const json_t *types, int64_t patience_ms)
{
    MAP_FOR_EACH(entry, &crew->hands)
        ((struct hand *)entry->value)->wanted = false;
    for (size_t i = 0; i < json_array_size(types); i++)
        hire(crew, json_text_at(json_array_get(types, i), "", ""));
    MAP_FOR_EACH(entry, &crew->hands) {
        struct hand *hand = entry->value;
        if (!hand->wanted && hand->launch.pid)
            ask_to_stop(hand, patience_ms);
        else if (!hand->wanted)
            hand_free(hand);
    }
}

static void on_exit_of(struct hand *hand, int status)
{
    hand->launch.pid = 0;
    hand->is_inherited = false;
    if (!hand->wanted) {
        hand_free(hand);
        return;
    }
    if (!hand->stopping)
        log_warning("the %s %s; starting it again", hand->name,
                    process_describe_ending(status).text);
    hand->stopping = false;
    restart_later(hand);
}

void crew_note_exit(struct crew *crew, pid_t pid, int status)
{
    MAP_FOR_EACH(entry, &crew->hands)
        if (((struct hand *)entry->value)->launch.pid == pid)
            on_exit_of(entry->value, status);
}

static void close_line(struct crew *crew)
{
    poller_free(take_ptr(&crew->line_poller));
    close_fd(&crew->line);
}

static void on_line(int events, void *arg)
{
    (void)events;
    struct crew *crew = arg;
    struct packet packet;
    int r = packet_receive(crew->line, 16 * MIB, &packet);
    if (r == 0) {
        staff(crew, json_at(packet.message, "wanted"), STOP_TIMEOUT_MS);
        packet_release(&packet);
    } else if (r != -EAGAIN && r != -EBADMSG) {
        close_line(crew);
    }
}

int crew_connect(struct crew *crew, int *ret_socket, struct error *err)
{
    close_line(crew);
    int r = packet_pair(&crew->line, ret_socket, err);
    if (r == 0)
        crew->line_poller = poller_new(crew->loop, crew->line, UV_READABLE, on_line, crew);
    return r;
}

struct crew *crew_new(uv_loop_t *loop, const struct premises *premises, int64_t drain_ms,
                      const json_t *saved)
{
    struct crew *crew = xmalloc(sizeof *crew);
    *crew = (struct crew){.loop = loop, .premises = premises, .drain_ms = drain_ms, .line = -1};
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *one = json_array_get(saved, i);
        struct hand *hand = hand_new(crew, json_text_at(one, "name", ""));
        hand->launch.pid = (pid_t)json_int_at(one, "pid", 0);
        hand->is_inherited = true;
        if (json_bool_at(one, "stopping", false))
            ask_to_stop(hand, drain_ms + STOP_TIMEOUT_MS);
    }
    return crew;
}

json_t *crew_save(const struct crew *crew)
{
    json_t *saved = json_array();
    MAP_FOR_EACH(entry, &crew->hands) {
        const struct hand *hand = entry->value;
        if (hand->launch.pid)
            json_array_append_new(saved, json_pack("{ss si sb}", "name", hand->name, "pid",
                                                   hand->launch.pid, "stopping", hand->stopping));
    }
    return saved;
}

void crew_renew(struct crew *crew)
{
    MAP_FOR_EACH(entry, &crew->hands)
        if (((struct hand *)entry->value)->is_inherited)
            ask_to_stop(entry->value, crew->drain_ms + STOP_TIMEOUT_MS);
}

void crew_dismiss(struct crew *crew)
{
    close_line(crew);
    staff(crew, NULL, crew->drain_ms + STOP_TIMEOUT_MS);
}

void crew_kill(const struct crew *crew)
{
    MAP_FOR_EACH(entry, &crew->hands) {
        const struct hand *hand = entry->value;
        if (hand->launch.pid)
            kill(hand->launch.pid, SIGKILL);
    }
}

bool crew_is_empty(const struct crew *crew)
{
    return map_size(&crew->hands) == 0;
}

void crew_free(struct crew *crew)
{
    close_line(crew);
    map_release(&crew->hands);
    free(crew);
}
