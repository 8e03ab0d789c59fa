#include "controller/builds.h"

#include "base/clock.h"
#include "controller/keyring.h"
#include "controller/status_schema.h"
#include "model/revision.h"

static struct manifest manifest_of(const json_t *object)
{
    struct revision revision = revision_read(object);
    return (struct manifest){
        .namespace = revision.namespace,
        .function_uid = revision.function_uid,
        .revision = revision.number,
        .runtime = revision.runtime,
        .digest = revision.digest,
        .handler = revision.handler,
        .style = revision.style,
        .env = revision.env,
        .layer = revision.layer,
        .layer_folder = revision.layer_folder,
        .libraries = revision.libraries,
        .image = {revision.image.reference, revision.image.port, revision.image.command,
                  revision.image.args},
    };
}

void builds_sign(json_t *revision, const struct keyring *keyring)
{
    struct manifest manifest = manifest_of(revision);
    json_t *signature = manifest_sign(&manifest, keyring_signing_key(keyring));
    json_object_set_new(json_at(revision, "status"), "signatures", json_pack("[o]", signature));
}

bool builds_is_signed(const json_t *revision, const json_t *keys)
{
    struct manifest manifest = manifest_of(revision);
    struct error ignored;
    return manifest_verify(&manifest, json_at(revision, "status.signatures"), keys, &ignored) == 0;
}

static bool has_same_inputs(const json_t *revision, const json_t *other)
{
    static const char *const inputs[] = {
        "spec.runtime", "spec.source", "spec.handler", "spec.style", "spec.build",
    };
    for (size_t i = 0; i < ARRAY_LEN(inputs); i++) {
        const json_t *ours = json_at(revision, inputs[i]);
        const json_t *theirs = json_at(other, inputs[i]);
        if (ours != theirs && !json_equal(ours, theirs))
            return false;
    }
    return true;
}

static json_t *inherited_build(const json_t *like)
{
    json_t *build = json_deep_copy(json_at(like, "status.build"));
    if (!json_at(build, "from"))
        json_object_set(build, "from", json_at(like, "spec.number"));
    return build;
}

void builds_prepare(const struct edit *edit, json_t *revision, const json_t *like)
{
    json_t *status = json_at(revision, "status");
    if (revision_build_phase(like) == BUILD_SUCCEEDED && has_same_inputs(revision, like))
        json_object_set_new(status, "build", inherited_build(like));
    else if (json_array_size(edit->bundle.steps) > 0)
        json_object_set_new(status, "build",
                            json_pack("{ss sO}", "phase", "Queued", "steps", edit->bundle.steps));

    if (!build_is_under_way(revision_build_phase(revision)))
        builds_sign(revision, edit->controller->keyring);
}

bool builds_cancel(struct edit *edit, json_t *revision, const char *message)
{
    if (!build_is_under_way(revision_build_phase(revision)))
        return false;
    json_object_update_new(json_at(revision, "status.build"),
                           json_pack("{ss ss ss}", "phase", "Cancelled", "message", message,
                                     "finishedAt", timestamp_of(clock_wall_ms()).text));
    edit_put(edit, revision, NULL);
    return true;
}

static int plan_status(struct edit *edit)
{
    int r = edit_require_old(edit);
    if (r < 0)
        return r;
    if (!json_equal(json_at(edit->body, "metadata.uid"), json_at(edit->old, "metadata.uid")))
        return edit_fail(edit, -ESTALE, "revision \"%s\" has another uid", edit->name);
    if (!build_is_under_way(revision_build_phase(edit->old)))
        return edit_fail(edit, -ESTALE, "revision \"%s\" is not being built", edit->name);

    const json_t *change = json_at(edit->body, "status.build");
    if (!json_is_object(change))
        return fault_say(&edit->fault, "status.build", "must be a mapping");
    json_t *build = NULL;
    if (status_schema_patch_build(json_at(edit->old, "status.build"), change, &build,
                                  &edit->fault) < 0)
        return fault_within(&edit->fault, "status.build");

    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    json_object_set_new(json_at(draft.object, "status"), "build", build);
    if (revision_build_phase(draft.object) == BUILD_SUCCEEDED)
        builds_sign(draft.object, edit->controller->keyring);
    return edit_save(edit, &draft);
}

void builds_patch_status(const struct call *call)
{
    json_t *body;
    if (call_json(call, &body))
        edit_start(call, body, plan_status);
}
