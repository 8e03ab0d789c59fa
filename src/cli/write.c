#include "cli/write.h"

json_t *patch_new(struct reference reference)
{
    return json_pack("{ss ss s{ss ss}}", "apiVersion", API_VERSION, "kind", reference.kind->name,
                     "metadata", "name", reference.name, "namespace", reference.namespace);
}

bool pair_split(const char *word, struct slice *ret_key, const char **ret_value)
{
    const char *sign = strchr(word, '=');
    if (!sign || sign == word)
        return false;
    *ret_key = (struct slice){word, (size_t)(sign - word)};
    *ret_value = sign + 1;
    return true;
}

int write_patch(struct session *session, const json_t *patch, enum write_mode mode, json_t **ret,
                struct error *err)
{
    const char *query = mode == WRITE_DRY_RUN ? "?dryRun=true" : "";
    struct reference reference = reference_of(patch);
    AUTO_FREE char *path = reference_path(reference, query);
    struct client_request update = {.method = "PATCH", .path = path, .json = patch};
    int r = session_call(session, &update, NULL, ret, err);
    if (r != -ENOENT)
        return r;

    reference.name = NULL;
    AUTO_FREE char *collection = reference_path(reference, query);
    AUTO_JSON json_t *object = patch_merge(NULL, patch);
    struct client_request create = {.method = "POST", .path = collection, .json = object};
    r = session_call(session, &create, NULL, ret, err);

    /* The conflict may be with someone who has created it meanwhile. */
    struct error ignored;
    return r == -ESTALE && session_call(session, &update, NULL, ret, &ignored) == 0 ? 0 : r;
}

const char *write_effect(const json_t *before, const json_t *after)
{
    if (!before)
        return "created";
    const char *version = "metadata.resourceVersion";
    return json_equal(json_at(before, version), json_at(after, version)) ? "unchanged" : "updated";
}
