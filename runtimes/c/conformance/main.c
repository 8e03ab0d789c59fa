/* The probe for `kaon runtime test`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <kaon.h>

static void describe(const struct kaon_event *event, struct kaon_context *context)
{
    const char *variable = getenv("PROBE");
    kaon_printf(context, "method=%s\npath=%s\n", event->method, event->path);
    kaon_printf(context, "query=%s\n", kaon_get(event->query, "q", ""));
    kaon_printf(context, "header=%s\n", kaon_get(event->headers, "x-probe", ""));
    kaon_printf(context, "env=%s\n", variable ? variable : "");
    kaon_printf(context, "request=%s\nfunction=%s\n", context->request_id, context->function_name);
    kaon_printf(context, "deadline=%" PRId64 "\n", context->deadline);
    kaon_printf(context, "type=%s\nattempt=%" PRId64 "\n", event->type, event->attempt);
    kaon_printf(context, "caller=%s\n", context->caller ? context->caller : "");
}

static void be_a_teapot(struct kaon_context *context)
{
    kaon_set_status(context, 418);
    kaon_add_header(context, "x-probe", "yes");
    kaon_add_header(context, "set-cookie", "a=1");
    kaon_add_header(context, "set-cookie", "b=2");
    kaon_printf(context, "teapot");
}

static void stream(struct kaon_context *context)
{
    kaon_printf(context, "1\n");
    if (!kaon_flush(context))
        return;
    usleep(300 * 1000);
    kaon_printf(context, "2\n");
}

static void call(struct kaon_context *context, const char *name)
{
    struct kaon_result result = kaon_call(context, name, "text/plain", "ping", strlen("ping"));
    if (result.error)
        kaon_fail(context, "%s", result.error);
    else
        kaon_write(context, result.body, result.body_size);
}

void handler(const struct kaon_event *event, struct kaon_context *context)
{
    const char *path = event->path;
    if (strcmp(path, "/describe") == 0) {
        describe(event, context);
    } else if (strcmp(path, "/status") == 0) {
        be_a_teapot(context);
    } else if (strcmp(path, "/log") == 0) {
        puts("probe log");
        kaon_printf(context, "logged");
    } else if (strcmp(path, "/fail") == 0) {
        kaon_fail(context, "probe failure");
    } else if (strcmp(path, "/exit") == 0) {
        exit(3);
    } else if (strcmp(path, "/sleep") == 0) {
        usleep(1000 * strtoul(kaon_get(event->query, "ms", "0"), NULL, 10));
        kaon_printf(context, "awake");
    } else if (strcmp(path, "/stream") == 0) {
        stream(context);
    } else if (strcmp(path, "/call") == 0) {
        call(context, kaon_get(event->query, "name", ""));
    } else if (strcmp(path, "/empty") != 0) {
        kaon_write(context, event->body, event->body_size);
    }
}
