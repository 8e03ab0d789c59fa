/* Calls, as Fission's router would have sent them. */
#include <poll.h>

#include "base/text.h"
#include "fission/environment.h"
#include "native/control.h"
#include "native/fission_headers.h"
#include "native/output.h"
#include "native/relay.h"
#include "native/slots.h"

enum { STACK_SIZE = 128 * KIB, KUBELET_NOTICE_MS = 5000 };

static bool is_load_path(const char *path)
{
    return text_equal(path, "/specialize") || text_equal(path, "/v2/specialize");
}

/* Some images load again whenever they are asked, and whichever file a caller names. Their servers
 * read paths in many ways, so this holds if any of those ways passes through a load path. */
static bool asks_to_load(const struct http_head *head)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer path = {0};
    char *rest = event_decode(&arena, head->path);
    for (char *at = rest; *at; at++)
        *at = http_lower(*at);

    for (char *segment; (segment = strsep(&rest, "/\\"));) {
        segment[strcspn(segment, ";?#")] = '\0';
        if (text_equal(segment, "..") && path.length)
            path.length = (size_t)((char *)memrchr(path.data, '/', path.length) - path.data);
        else if (segment[strspn(segment, ".")])
            buffer_printf(&path, "/%s", segment);
        if (is_load_path(buffer_string(&path)))
            return true;
    }
    return false;
}

static bool is_hop_by_hop(const struct http_head *head, const char *name)
{
    for (size_t i = 0; i < head->header_count; i++)
        if (head->headers[i].hop_by_hop && slice_equal(head->headers[i].name, slice_of(name)))
            return true;
    return false;
}

static void append_headers(const struct wire *router, struct buffer *out, void *arg)
{
    const struct environment *environment = arg;
    AUTO_ARENA struct arena arena = {0};
    struct kaon_event event;
    struct kaon_context context = event_describe_function(environment->load);
    event_read(router, &arena, &event, &context);

    buffer_printf(out, "host: 127.0.0.1:%d\r\n", environment->address.port);
    struct kaon_fields headers = fission_headers(&arena, environment->load, &event);
    for (size_t i = 0; i < headers.count; i++) {
        const struct kaon_field *header = &headers.items[i];
        if (!is_hop_by_hop(wire_head(router), header->name))
            http_append_header(out, slice_of(header->name), slice_of(header->value));
    }
}

/* Kubernetes would start it again, with no code loaded. It alone knows how the image ended, so the
 * executor gets a moment to hear that and end us. */
static bool has_ended(int timeout_ms, void *arg)
{
    const struct environment *environment = arg;
    poll(NULL, 0, timeout_ms);
    if (loopback_is_open(environment->address))
        return false;
    poll(&(struct pollfd){.fd = CONTROL_FD}, 1, KUBELET_NOTICE_MS);
    output_say(NULL, "the environment's image no longer listens");
    _exit(1);
}

void environment_serve(struct environment *environment)
{
    struct relay relay = {
        .name = "the environment's image",
        .address = environment->address,
        .has_ended = has_ended,
        .is_barred = asks_to_load,
        .append_headers = append_headers,
        .arg = environment,
        .connecting = PTHREAD_MUTEX_INITIALIZER,
    };
    slots_serve(&(struct slots){
        .listener = LISTENER_FD,
        .control = CONTROL_FD,
        .stack_size = STACK_SIZE,
        .attend = relay_attend,
        .arg = &relay,
    });
}
