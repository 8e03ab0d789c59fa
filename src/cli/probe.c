#include "cli/probe.h"

#include "base/clock.h"
#include "base/installation.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/colour.h"
#include "cli/entry.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/write.h"

#define PROBE_STEM "conformance"
#define LARGEST_REPLY ((size_t)(64 * MIB))

/* Longer than the server lets a call wait and then run, so that its own verdict comes first. */
#define PATIENCE_MS (2 * MINUTE_MS)

enum { NAME_BYTES = 4, INSTANCES_FOR_SINGLE_CALLS = 4 };

static int pack_own_probe(struct probe *probe, struct error *err)
{
    const char *files = json_text_at(probe->runtime, "spec.run.files", NULL);
    AUTO_FREE char *root = installation_path("runtimes");
    AUTO_FREE char *folder = files ? xasprintf("%s/%s/" PROBE_STEM, root, files) : NULL;
    if (folder && access(folder, F_OK) == 0)
        return code_pack(probe->session, probe->session->namespace, folder, "", &probe->code, err);

    const char *name;
    json_t *text;
    json_object_foreach(json_at(probe->runtime, "spec.run.scripts"), name, text)
        if (slice_starts_with(slice_of(name), SLICE(PROBE_STEM ".")))
            return code_pack_text(probe->session, name, json_string_value(text), &probe->code, err);
    return error_say(err, -ENOENT,
                     "the runtime %s comes with no probe: give the PATH of one, or put it in "
                     "run.scripts as " PROBE_STEM ".EXTENSION",
                     reference_of(probe->runtime).name);
}

int probe_prepare(struct probe *probe, const char *path, struct error *err)
{
    struct session *session = probe->session;
    int r = path ? code_pack(session, session->namespace, path, "", &probe->code, err)
                 : pack_own_probe(probe, err);
    if (r < 0)
        return r;

    struct entry_wish wish = {.runtime = reference_of(probe->runtime).name};
    AUTO_JSON json_t *runtimes = json_pack("{sO}", wish.runtime, probe->runtime);
    struct entry entry = {0};
    r = entry_find(probe->code, runtimes, wish, &entry, err);
    probe->handler = entry.handler;

    AUTO_FREE char *suffix = random_hex(NAME_BYTES);
    probe->name = xasprintf(PROBE_STEM "-%s", suffix);
    return r;
}

int64_t probe_concurrency(const struct probe *probe)
{
    const json_t *spec = json_at(probe->runtime, "spec");
    const char *style = json_text_at(json_array_get(json_at(spec, "styles"), 0), "", "");
    const json_t *of_style = json_object_get(json_at(spec, "styleConcurrency"), style);
    return of_style ? json_integer_value(of_style) : json_int_at(spec, "concurrency", 1);
}

/* A tool's own message comes last, and err may not hold all that there is. */
static int refuse_failed(const json_t *function, struct error *err)
{
    const char *message = outcome_message(function);
    while (strlen(message) >= sizeof err->message && strchr(message, '\n'))
        message = strchr(message, '\n') + 1;
    return error_say(err, -ENOEXEC, "%s", message);
}

int probe_change(struct probe *probe, json_t *spec, struct error *err)
{
    struct session *session = probe->session;
    AUTO_JSON json_t *patch = patch_new(session_refer(session, KIND_FUNCTION, probe->name));
    json_object_set_new(patch, "spec", spec);
    json_decref(take_ptr(&probe->function));
    int r = write_patch(session, patch, WRITE_FOR_REAL, &probe->function, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *functions = json_pack("[O]", probe->function);
    r = outcome_await(session, functions, &(struct await_options){.quiet = true}, err);
    if (r == 0)
        r = session_sync(session, err);
    if (r == 0 && outcome_of(probe->function) == OUTCOME_FAILED)
        return refuse_failed(probe->function, err);
    return r;
}

int probe_deploy(struct probe *probe, struct error *err)
{
    int r = code_upload(probe->session, probe->code, err);
    if (r < 0)
        return r;
    /* An instance that says it takes many calls gets no help from a second one. */
    int most = probe_concurrency(probe) > 1 ? 1 : INSTANCES_FOR_SINGLE_CALLS;
    json_t *spec =
        json_pack("{ss ss* s{ss} s{ss} s{si}}", "runtime", reference_of(probe->runtime).name,
                  "handler", probe->handler, "source", "digest", probe->code->digest.text, "env",
                  "PROBE", PROBE_VARIABLE, "scale", "max", most);
    return probe_change(probe, spec, err);
}

void probe_release(struct probe *probe)
{
    if (probe->name) {
        struct reference function = session_refer(probe->session, KIND_FUNCTION, probe->name);
        AUTO_FREE char *path = reference_path(function, "");
        struct client_request request = {.method = "DELETE", .path = path};
        struct error err;
        int r = session_call(probe->session, &request, NULL, NULL, &err);
        if (r < 0 && r != -ENOENT)
            note_error("the function %s is left behind: %s", probe->name, err.message);
    }
    code_free(&probe->code);
    json_decref(probe->function);
    free(probe->handler);
    free(probe->name);
}

/* Calls */

struct volley {
    struct session *session;
    size_t in_flight;
    bool over;
};

static void on_head(int status, const json_t *headers, void *arg)
{
    struct probe_call *call = arg;
    call->status = status;
    call->reply_headers = json_deep_copy(headers);
}

static int on_data(struct slice bytes, void *arg)
{
    struct probe_call *call = arg;
    if (call->reply.length == 0)
        call->first_piece = bytes.length;
    buffer_append(&call->reply, bytes);
    return call->reply.length > LARGEST_REPLY ? -EFBIG : 0;
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    struct probe_call *call = arg;
    struct volley *volley = take_ptr(&call->volley);
    /* The client counts every status from 300 as a failure; here it may be the right answer. */
    if (reply->status < 300)
        call->result = session_explain(volley->session, reply, &call->error);
    if (--volley->in_flight == 0)
        session_wake(volley->session, &volley->over);
}

void probe_call(struct probe *probe, struct probe_call *calls, size_t count)
{
    struct volley volley = {.session = probe->session, .in_flight = count};
    struct reference function = session_refer(probe->session, KIND_FUNCTION, probe->name);
    for (struct probe_call *call = calls; call < calls + count; call++) {
        AUTO_FREE char *suffix = xasprintf("/invoke%s", call->target);
        AUTO_FREE char *path = reference_path(function, suffix);
        struct client_request request = {
            .method = call->method || !call->body.length ? call->method : "POST",
            .path = path,
            .headers = call->headers,
            .body = call->body,
            .content_type = call->body.length ? "application/octet-stream" : NULL,
            .timeout_ms = PATIENCE_MS,
            .on_head = on_head,
            .on_data = on_data,
        };
        call->volley = &volley;
        client_send(probe->session->client, &request, on_ended, call);
    }
    session_wait(probe->session, &volley.over);
}

const char *probe_call_header(const struct probe_call *call, const char *name)
{
    return json_text_at(call->reply_headers, name, "");
}

void probe_call_release(struct probe_call *call)
{
    json_decref(call->reply_headers);
    buffer_release(&call->reply);
}
