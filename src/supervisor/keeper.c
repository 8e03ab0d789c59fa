#include "supervisor/keeper.h"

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

    if (text_equal(json_text_at(packet->message, "type", NULL), "keep")) {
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

struct keeper *keeper_new(uv_loop_t *loop)
{
    struct keeper *keeper = xcalloc(1, sizeof *keeper);
    keeper->loop = loop;
    return keeper;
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
    static const struct channel_events events = {on_packet, on_close};
    finish_reading(keeper);

    int ours;
    int r = packet_pair(&ours, ret_socket, err);
    if (r < 0)
        return r;
    keeper->channel = channel_new(keeper->loop, ours, &events, keeper);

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
