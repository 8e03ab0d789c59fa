#include "model/tls_settings.h"

#include <libgen.h>

#include "base/net.h"
#include "base/text.h"

static const char *const listener_names[] = {
    [TLS_LISTENER_PUBLIC] = "public",
    [TLS_LISTENER_API] = "api",
    NULL,
};

static const struct schema pair_fields[] = {
    {"cert", SCHEMA_TEXT, .required = true},
    {"key", SCHEMA_TEXT, .required = true},
    {0},
};

static const struct schema a_pair = {.type = SCHEMA_RECORD, .fields = pair_fields};
static const struct schema a_listener = {.type = SCHEMA_TEXT, .choices = listener_names};

const struct schema tls_settings_fields[] = {
    {"certificates", SCHEMA_LIST, .item = &a_pair, .max = 100},
    {"listeners", SCHEMA_LIST, .item = &a_listener},
    {0},
};

static bool names_listener(const json_t *names, enum tls_listener listener)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), listener_names[listener]))
            return true;
    return false;
}

bool tls_settings_cover(const json_t *tls, enum tls_listener listener, const char *address)
{
    if (json_array_size(json_at(tls, "certificates")) == 0 ||
        slice_starts_with(slice_of(address), SLICE(NET_UNIX_PREFIX)))
        return false;
    const json_t *names = json_at(tls, "listeners");
    return json_array_size(names) == 0 || names_listener(names, listener);
}

const char *tls_settings_scheme(const json_t *tls, enum tls_listener listener, const char *address)
{
    return tls_settings_cover(tls, listener, address) ? "https" : "http";
}

/* The path itself is not resolved: a renewal changes where its links lead. */
static void anchor(json_t *pair, const char *field, const char *folder)
{
    const char *path = json_text_at(pair, field, "/");
    if (path[0] == '/')
        return;
    AUTO_FREE char *whole = xasprintf("%s/%s", folder, path);
    json_object_set_new(pair, field, json_text(slice_of(whole)));
}

void tls_settings_anchor(json_t *tls, const char *beside)
{
    const json_t *pairs = json_at(tls, "certificates");
    AUTO_FREE char *file = xstrdup(beside ?: "");
    AUTO_FREE char *folder = pairs ? realpath(dirname(file), NULL) : NULL;
    for (size_t i = 0; folder && i < json_array_size(pairs); i++) {
        anchor(json_array_get(pairs, i), "cert", folder);
        anchor(json_array_get(pairs, i), "key", folder);
    }
}
