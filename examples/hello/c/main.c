#include <kaon.h>

void handler(const struct kaon_event *event, struct kaon_context *context)
{
    const char *name = kaon_get(event->query, "name", "world");
    kaon_add_header(context, "Content-Type", "application/json");
    kaon_printf(context, "{\"hello\":%s}", kaon_json_string(context, name));
}
