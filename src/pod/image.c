/* There is no agent beside an image. The kubelet starts and stops it, at moments that we choose by
 * holding its hooks, and only Kubernetes can tell the executor how it ended. */
#include "pod/image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "bundle/manifest.h"
#include "model/image.h"
#include "model/pod_setup.h"
#include "pod/callout.h"
#include "pod/hooks.h"
#include "pod/listeners.h"
#include "pod/marker.h"
#include "pod/order.h"
#include "sandbox/private_files.h"

enum {
    SHORTEST_KNOCK_MS = 5,
    LONGEST_KNOCK_MS = 100,
    KNOCK_SHARE = 100,    /* each wait is this fraction of the time so far */
    HOOK_ANSWER_MS = 100, /* for the kubelet to have its answer before we exit */
};

enum stage { GENERIC, LOADING, LOADED, SPENT };

static const char *const stage_names[] = {"generic", "loading", "loaded", "spent"};

struct tenant {
    struct tenant_setup gate;
    json_t *setup;
    struct image image; /* as the pod was made, borrowed from setup */
    struct hooks *hooks;
    struct callout *callout;

    enum stage stage;
    struct timer *knock, *deadline;
    int64_t load_timeout_ms, began_us, code_us;
    bool is_frozen, is_draining;
    json_t *note, *log_mark; /* kept for the next executor */
    char *ending;
};

static void tell_executor(struct tenant *tenant, json_t *message)
{
    control_send(tenant->gate.control, message);
}

static void greet(struct tenant *tenant)
{
    tell_executor(tenant, json_pack("{ss ss sO* sO* sb sI sb ss*}", "type", "state", "state",
                                    stage_names[tenant->stage], "note", tenant->note, "mark",
                                    tenant->log_mark, "frozen", tenant->is_frozen, "codeUs",
                                    (json_int_t)tenant->code_us, "leaving", tenant->is_draining,
                                    "message", tenant->ending));
}

static void end(struct tenant *tenant, const char *message, bool transient)
{
    if (tenant->stage == SPENT)
        return;
    tenant->stage = SPENT;
    tenant->ending = xstrdup(message);
    timer_stop(tenant->knock);
    timer_stop(tenant->deadline);
    calls_remove_instance(tenant->gate.calls, 0);
    tell_executor(tenant, json_pack("{ss so sb}", "type", "failed", "message",
                                    json_text(slice_of(message)), "transient", transient));
}

/* Loading */

static void knock(void *arg)
{
    struct tenant *tenant = arg;
    int64_t elapsed_us = clock_now_us() - tenant->began_us;
    AUTO_FREE char *address = listeners_find(tenant->image.port);
    if (!address) {
        timer_start(tenant->knock,
                    CLAMP(elapsed_us / 1000 / KNOCK_SHARE, SHORTEST_KNOCK_MS, LONGEST_KNOCK_MS));
        return;
    }
    tenant->stage = LOADED;
    tenant->code_us = elapsed_us;
    timer_stop(tenant->deadline);
    calls_add_instance(tenant->gate.calls, 0, address);
    tell_executor(tenant, json_pack("{ss sI}", "type", "loaded", "codeUs", (json_int_t)elapsed_us));
}

static void on_deadline(void *arg)
{
    struct tenant *tenant = arg;
    int64_t other = listeners_find_other(tenant->image.port);
    AUTO_BUFFER struct buffer reason = {0};
    buffer_printf(&reason,
                  "the image did not answer at localhost:%" PRId64 " within its loadTimeout of %s",
                  tenant->image.port, duration_format(tenant->load_timeout_ms).text);
    if (other)
        buffer_printf(&reason, "; it listens on %" PRId64 ", so try --port %" PRId64, other, other);
    end(tenant, buffer_string(&reason), false);
}

static int verify(const struct tenant *tenant, const json_t *order, struct error *err)
{
    struct manifest expected = manifest_of_request(order);
    expected.image = (struct manifest_image){tenant->image.reference, tenant->image.port,
                                             tenant->image.command, tenant->image.args};
    return manifest_verify(&expected, json_at(order, "signatures"), json_at(tenant->setup, "keys"),
                           err);
}

/* These are memory files, so writing them does not block. */
static int write_files(const json_t *order, struct error *err)
{
    AUTO_FREE char *path = pod_path("/");
    AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return error_set(err, -errno, "open %s", path);

    AUTO_FREE char *token = base64_encode(slice_of(json_text_at(order, "call.token", "")));
    AUTO_JSON json_t *files = json_pack("{ss}", &POD_CALL_TOKEN[1], token);
    json_object_update(files, json_at(order, "files"));
    return private_files_write(root, files, PRIVATE_TO_POD, err);
}

static void specialize(struct tenant *tenant, const json_t *order)
{
    if (tenant->stage != GENERIC) {
        tell_executor(tenant, json_pack("{ss ss sb}", "type", "failed", "message",
                                        "the pod has been given already", "transient", true));
        return;
    }
    struct error err;
    if (order_check_terms(order, &err) < 0 || verify(tenant, order, &err) < 0 ||
        write_files(order, &err) < 0) {
        error_wrap(&err, -EINVAL, "the image was not started");
        end(tenant, err.message, false);
        return;
    }
    struct calls_terms terms = order_terms(order);
    calls_admit(tenant->gate.calls, &terms);
    callout_direct(tenant->callout, json_text_at(order, "call.address", NULL));

    tenant->stage = LOADING;
    tenant->note = json_incref(json_at(order, "note"));
    tenant->load_timeout_ms = json_int_at(order, "loadTimeout", MINUTE_MS);
    tenant->began_us = clock_now_us();
    hooks_release(tenant->hooks, HOOK_ADMITTED);
    timer_start(tenant->knock, SHORTEST_KNOCK_MS);
}

/* Serving */

/* Of an image that has stopped listening we say nothing, so that the true cause is heard. */
static void stop(struct tenant *tenant, int64_t instance)
{
    (void)instance;
    AUTO_FREE char *address = listeners_find(tenant->image.port);
    if (address || tenant->stage != LOADED)
        end(tenant, "it was stopped", false);
}

static void obey(struct tenant *tenant, const json_t *message)
{
    const char *type = json_text_at(message, "type", "");
    if (text_equal(type, "specialize")) {
        specialize(tenant, message);
    } else if (text_equal(type, "running") && tenant->stage == LOADING) {
        timer_start_by(tenant->deadline, tenant->load_timeout_ms);
    } else if (text_equal(type, "stop")) {
        stop(tenant, 0);
    } else if (text_equal(type, "freeze") || text_equal(type, "thaw")) {
        tenant->is_frozen = text_equal(type, "freeze");
    } else if (text_equal(type, "measure")) {
        tell_executor(tenant, json_pack("{ss s[]}", "type", "usage", "instances"));
    } else if (text_equal(type, "mark")) {
        json_decref(tenant->log_mark);
        tenant->log_mark = json_incref(json_at(message, "mark"));
    }
}

static const char *unready(const struct tenant *tenant)
{
    if (tenant->stage == SPENT)
        return tenant->ending;
    return tenant->stage == LOADED ? NULL : "the image is starting";
}

/* Leaving */

/* A sidecar has its own SIGTERM only once the image has ended, which is too late to drain. */
static void on_drain(void *arg)
{
    struct tenant *tenant = arg;
    tenant->is_draining = true;
    raise(SIGTERM);
}

/* Without the hook the image has ended by itself, and that must not pass for a deletion. */
static bool note_leaving(struct tenant *tenant)
{
    if (tenant->is_draining)
        tell_executor(tenant, json_pack("{ss}", "type", "leaving"));
    return tenant->is_draining && tenant->stage == LOADED;
}

static void leave(struct tenant *tenant, void (*done)(void *arg), void *arg)
{
    if (tenant->is_draining) {
        end(tenant, "its pod was deleted", true);
        hooks_release(tenant->hooks, HOOK_DRAINED);
    }
    timer_start(timer_new(tenant->gate.loop, done, arg), tenant->is_draining ? HOOK_ANSWER_MS : 0);
}

static struct tenant *create(const struct tenant_setup *setup)
{
    struct tenant *tenant = xmalloc(sizeof *tenant);
    *tenant = (struct tenant){
        .gate = *setup,
        .knock = timer_new(setup->loop, knock, tenant),
        .deadline = timer_new(setup->loop, on_deadline, tenant),
    };
    struct error err;
    if (hooks_open(setup->loop, on_drain, tenant, &tenant->hooks, &err) < 0 ||
        marker_leave(&err) < 0 || pod_setup_read(&tenant->setup, &err) < 0 ||
        callout_open(setup->loop, &tenant->callout, &err) < 0) {
        log_info("the pod is spent: %s", err.message);
        end(tenant, err.message, false);
    }
    tenant->image = image_read(json_at(tenant->setup, "source"));
    return tenant;
}

const struct tenant_ops image_tenant = {
    .create = create,
    .greet = greet,
    .obey = obey,
    .unready = unready,
    .stop = stop,
    .note_leaving = note_leaving,
    .leave = leave,
};
