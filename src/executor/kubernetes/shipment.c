#include "executor/kubernetes/shipment.h"

#include "base/clock.h"
#include "executor/kubernetes/bundle_cache.h"
#include "model/pod.h"
#include "model/pod_pass.h"

enum {
    MOST_PARCELS = 3, /* the code, its dependencies and its libraries */
    REFETCH_MS = 200,
    FETCH_PATIENCE_MS = 30000,
    UPLOAD_TIMEOUT_MS = 600000,
};

struct parcel {
    struct shipment *shipment;
    struct bundle_claim claim;
    const char *digest;
    bool is_sent, needs_refetch;
};

struct shipment {
    struct driver *driver;
    const char *namespace;
    struct timer *refetch;
    int64_t began_at;
    struct parcel parcels[MOST_PARCELS];
    size_t count, arrived;
    struct client *client; /* of the pod; NULL until that is known */

    struct timer *report; /* since a client cannot be freed from within its own callback */
    bool has_failed, is_transient;
    struct error err;
    shipment_done_fn *done;
    void *arg;
};

static void report(void *arg)
{
    struct shipment *shipment = arg;
    struct error err = shipment->err;
    shipment->done(shipment->has_failed ? &err : NULL, shipment->is_transient, shipment->arg);
}

static void fail(struct shipment *shipment, const char *what, const char *why, bool transient)
{
    if (shipment->has_failed)
        return;
    shipment->has_failed = true;
    shipment->is_transient = transient;
    error_say(&shipment->err, -EIO, "%s: %s", what, why);
    timer_start(shipment->report, 0);
}

static void on_uploaded(const struct client_reply *reply, void *arg)
{
    struct parcel *parcel = arg;
    struct shipment *shipment = parcel->shipment;
    bool is_bad = reply->status == 400 || reply->status == 422;
    if (is_bad)
        bundle_cache_distrust(&parcel->claim);

    if (reply->result < 0)
        fail(shipment, "the code was not loaded", reply->error.message,
             reply->status < 400 || reply->status == 403 || reply->status == 409 ||
                 reply->status == 503);
    else if (++shipment->arrived == shipment->count)
        timer_start(shipment->report, 0);
}

static void upload_if_ready(struct parcel *parcel)
{
    const int *file = bundle_cache_file(&parcel->claim);
    if (!file || !parcel->shipment->client || parcel->is_sent)
        return;
    parcel->is_sent = true;
    AUTO_FREE char *path = xasprintf("/v1/bundles/%s", parcel->digest);
    struct client_request request = {
        .method = "PUT",
        .path = path,
        .file = file,
        .content_type = "application/octet-stream",
        .timeout_ms = UPLOAD_TIMEOUT_MS,
    };
    client_send(parcel->shipment->client, &request, on_uploaded, parcel);
}

static void on_fetched(struct bundle_claim *claim, const struct error *err, bool transient)
{
    struct parcel *parcel = CONTAINER_OF(claim, struct parcel, claim);
    struct shipment *shipment = parcel->shipment;
    /* To fail while the controller is away would cost a pod for each try. */
    parcel->needs_refetch =
        err && transient && clock_now_ms() - shipment->began_at < FETCH_PATIENCE_MS;
    if (parcel->needs_refetch)
        timer_start(shipment->refetch, REFETCH_MS);
    else if (err)
        fail(shipment, "fetch the code", err->message, transient);
    else
        upload_if_ready(parcel);
}

static void refetch(void *arg)
{
    struct shipment *shipment = arg;
    for (size_t i = 0; i < shipment->count; i++) {
        struct parcel *parcel = &shipment->parcels[i];
        if (!parcel->needs_refetch)
            continue;
        parcel->needs_refetch = false;
        bundle_cache_release(&parcel->claim);
        bundle_cache_claim(shipment->driver->bundles, shipment->namespace, parcel->digest,
                           &parcel->claim);
        upload_if_ready(parcel);
    }
}

static void add_parcel(struct shipment *shipment, const char *digest)
{
    struct parcel *parcel = &shipment->parcels[shipment->count++];
    *parcel = (struct parcel){.shipment = shipment, .claim.done = on_fetched, .digest = digest};
    bundle_cache_claim(shipment->driver->bundles, shipment->namespace, digest, &parcel->claim);
}

struct shipment *shipment_new(struct driver *driver, const struct revision *revision,
                              shipment_done_fn *done, void *arg)
{
    struct shipment *shipment = xmalloc(sizeof *shipment);
    *shipment = (struct shipment){
        .driver = driver,
        .namespace = revision->namespace,
        .refetch = timer_new(driver->loop, refetch, shipment),
        .began_at = clock_now_ms(),
        .report = timer_new(driver->loop, report, shipment),
        .done = done,
        .arg = arg,
    };
    add_parcel(shipment, revision->digest);
    if (revision->layer)
        add_parcel(shipment, revision->layer);
    if (revision->libraries)
        add_parcel(shipment, revision->libraries);
    return shipment;
}

void shipment_deliver(struct shipment *shipment, const struct pod *pod)
{
    const struct driver_setup *setup = &shipment->driver->setup;
    AUTO_FREE char *address = xasprintf("%s:%d", pod->host, POD_PORT_CONTROL);
    AUTO_FREE char *token = pod_control_token(setup->role->role_token, pod->uid, setup->fence);
    shipment->client = client_new(shipment->driver->loop, address, token);
    for (size_t i = 0; i < shipment->count; i++)
        upload_if_ready(&shipment->parcels[i]);
}

void shipment_free(struct shipment *shipment)
{
    if (!shipment)
        return;
    client_free(shipment->client);
    for (size_t i = 0; i < shipment->count; i++)
        bundle_cache_release(&shipment->parcels[i].claim);
    timer_free(shipment->refetch);
    timer_free(shipment->report);
    free(shipment);
}
