#include "cli/imports.h"

#include "base/text.h"
#include "compat/import.h"

#define IMPORTED_KINDS "secrets,configs,runtimes,functions,triggers"

const struct flag import_flags[] = {
    {"runtime-for", "NAME=RUNTIME", "What runs another platform's environment, image or runtime",
     .repeats = true},
    {"kafka-brokers", "HOST:PORT,...",
     "For imported triggers that name none ($KAON_KAFKA_BROKERS)"},
    {"nats-servers", "HOST:PORT,...", "For imported triggers that name none ($KAON_NATS_SERVERS)"},
    {0},
};

int imports_fetch(struct session *session, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer query = {0};
    client_add_parameter(&query, "kinds", IMPORTED_KINDS);
    client_add_parameter(&query, "labelSelector", LABEL_IMPORTED_FROM);
    AUTO_FREE char *path = xasprintf("/v1/objects%s", buffer_string(&query));
    AUTO_JSON json_t *list = NULL;
    int r = session_list(session, path, &list, err);
    if (r == 0)
        *ret = json_incref(json_at(list, "items"));
    return r;
}

/* The original of native if it is one of those wanted, which the caller owns; or NULL. */
static json_t *pick(const struct session *session, struct foreign_reference wanted,
                    const json_t *native)
{
    const char *platform = json_text_at(native, "metadata.labels." LABEL_IMPORTED_FROM, NULL);
    if (!text_equal(platform, wanted.platform) ||
        !text_equal(reference_of(native).namespace, session->namespace))
        return NULL;
    AUTO_JSON json_t *original = import_original(native);
    if (!text_equal(json_text_at(original, "kind", NULL), wanted.kind) ||
        (wanted.name && !text_equal(reference_of(original).name, wanted.name)))
        return NULL;
    return take_ptr(&original);
}

int imports_list(struct session *session, struct foreign_reference reference, json_t **ret,
                 struct error *err)
{
    AUTO_JSON json_t *stored = NULL;
    int r = imports_fetch(session, &stored, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *by_name = json_object();
    json_t *entries = json_array(), *native;
    size_t i;
    json_array_foreach(stored, i, native) {
        AUTO_JSON json_t *original = pick(session, reference, native);
        if (!original)
            continue;
        json_t *entry = json_object_get(by_name, reference_of(original).name);
        if (!entry) {
            entry = json_pack("{sO s[]}", "original", original, "natives");
            json_object_set_new(by_name, reference_of(original).name, entry);
            json_array_append(entries, entry);
        }
        json_array_append(json_at(entry, "natives"), native);
    }
    *ret = entries;
    return 0;
}

int imports_get(struct session *session, struct foreign_reference reference, json_t **ret,
                struct error *err)
{
    AUTO_JSON json_t *entries = NULL;
    int r = imports_list(session, reference, &entries, err);
    if (r < 0)
        return r;
    if (json_array_size(entries) == 0)
        return error_say(err, -ENOENT, "%s \"%s\" not found in the namespace %s", reference.kind,
                         reference.name, session->namespace);
    *ret = json_incref(json_array_get(entries, 0));
    return 0;
}

int imports_delete(struct session *session, struct foreign_reference reference, struct error *err)
{
    AUTO_JSON json_t *entry = NULL;
    int r = imports_get(session, reference, &entry, err);
    size_t i;
    json_t *native;
    json_array_foreach(json_at(entry, "natives"), i, native) {
        AUTO_FREE char *path = reference_path(reference_of(native), "");
        struct client_request request = {.method = "DELETE", .path = path};
        r = session_call(session, &request, NULL, NULL, err);
        if (r < 0 && r != -ENOENT)
            return r;
    }
    return entry ? session_sync(session, err) : r;
}
