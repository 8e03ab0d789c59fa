#include "supervisor/keeper.h"

#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "sandbox/channel.h"

struct keeper {
    uv_loop_t *loop;
    struct channel *channel;
    struct map kept; /* id to struct packet */
};

static void discard(struct packet *packet)
{
    if (packet)
        packet_release(packet);
    free(packet);
}

static void on_packet(struct packet *packet, void *arg)
{
    struct keeper *keeper = arg;
    struct slice id = slice_of(json_text_at(packet->message, "id", ""));
    discard(map_remove(&keeper->kept, id));

    if (packet->is_cut) {
        log_warning("a sandbox would not survive a restart of the executor: %s", strerror(EMFILE));
    } else if (text_equal(json_text_at(packet->message, "type", NULL), "keep")) {
        struct packet *kept = xmalloc(sizeof *kept);
        *kept = *packet;
        *packet = (struct packet){0};
        map_put(&keeper->kept, id, kept);
    }
}

static void on_close(void *arg)
{
    struct keeper *keeper = arg;
    channel_free(take_ptr(&keeper->channel));
}

static void listen_to(struct keeper *keeper, int line)
{
    static const struct channel_events events = {on_packet, on_close};
    keeper->channel = channel_new(keeper->loop, line, &events, keeper);
}

static void restore_packet(struct keeper *keeper, const json_t *saved)
{
    AUTO_PACKET struct packet packet = {.message = json_incref(json_at(saved, "message"))};
    const json_t *fds = json_at(saved, "fds");
    for (; packet.fd_count < MIN(json_array_size(fds), (size_t)PACKET_MAX_FDS); packet.fd_count++)
        packet.fds[packet.fd_count] = handover_take(json_array_get(fds, packet.fd_count), "");
    on_packet(&packet, keeper);
}

struct keeper *keeper_new(uv_loop_t *loop, const json_t *saved)
{
    struct keeper *keeper = xcalloc(1, sizeof *keeper);
    keeper->loop = loop;
    const json_t *kept = json_at(saved, "kept");
    for (size_t i = 0; i < json_array_size(kept); i++)
        restore_packet(keeper, json_array_get(kept, i));
    int line = handover_take(saved, "line");
    if (line >= 0)
        listen_to(keeper, line);
    return keeper;
}

json_t *keeper_save(const struct keeper *keeper, struct handover *handover)
{
    json_t *kept = json_array();
    MAP_FOR_EACH(entry, &keeper->kept) {
        const struct packet *packet = entry->value;
        json_t *fds = json_array();
        for (size_t i = 0; i < packet->fd_count; i++)
            json_array_append_new(fds, handover_pass(handover, packet->fds[i]));
        json_array_append_new(kept, json_pack("{sO so}", "message", packet->message, "fds", fds));
    }
    int line = keeper->channel ? channel_socket(keeper->channel) : -1;
    return json_pack("{so so}", "kept", kept, "line", handover_pass(handover, line));
}

/* The loop may have learnt of the executor's death before reading its last words. */
static void finish_reading(struct keeper *keeper)
{
    while (keeper->channel) {
        AUTO_PACKET struct packet packet = {0};
        if (packet_receive(channel_socket(keeper->channel), 64 * KIB, &packet) == 0)
            on_packet(&packet, keeper);
        else
            on_close(keeper);
    }
}

int keeper_connect(struct keeper *keeper, int *ret_socket, struct error *err)
{
    finish_reading(keeper);

    int ours;
    int r = packet_pair(&ours, ret_socket, err);
    if (r < 0)
        return r;
    listen_to(keeper, ours);

    MAP_FOR_EACH(entry, &keeper->kept) {
        struct packet *kept = entry->value;
        channel_send(keeper->channel, json_incref(kept->message), kept->fds, kept->fd_count);
    }
    channel_send(keeper->channel, json_pack("{ss}", "type", "listed"), NULL, 0);
    return 0;
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    channel_free(keeper->channel);
    MAP_FOR_EACH(entry, &keeper->kept)
        discard(entry->value);
    map_release(&keeper->kept);
    free(keeper);
}
