#include "triggers/kubernetes/discovery.h"

#include "client/client.h"
#include "http/percent.h"
#include "model/suggest.h"

char *discovery_path(const json_t *config)
{
    const char *version = json_text_at(config, "apiVersion", "");
    return xasprintf("/%s/%s", strchr(version, '/') ? "apis" : "api", version);
}

static bool is_word(const json_t *value, const char *word)
{
    return json_is_string(value) && strcasecmp(json_string_value(value), word) == 0;
}

static bool has_word(const json_t *list, const char *word)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_word(json_array_get(list, i), word))
            return true;
    return false;
}

static int find_resource(const json_t *config, const json_t *listing, const json_t **ret,
                         struct error *err)
{
    const char *kind = json_text_at(config, "kind", "");
    const char *version = json_text_at(config, "apiVersion", "");
    struct suggestion suggestion = {.typed = kind};
    size_t i;
    json_t *resource;
    json_array_foreach(json_at(listing, "resources"), i, resource) {
        if (strchr(json_text_at(resource, "name", "/"), '/'))
            continue; /* a subresource, such as pods/log */
        if (is_word(json_at(resource, "kind"), kind) || is_word(json_at(resource, "name"), kind) ||
            has_word(json_at(resource, "shortNames"), kind)) {
            *ret = resource;
            return 0;
        }
        suggest_offer(&suggestion, json_text_at(resource, "kind", ""));
        suggest_offer(&suggestion, json_text_at(resource, "name", ""));
    }
    if (suggestion.best)
        return error_say(err, -ENOENT, "%s has no kind %s; did you mean %s?", version, kind,
                         suggestion.best);
    return error_say(err, -ENOENT,
                     "%s has no kind %s; `kubectl api-resources` shows each kind's apiVersion",
                     version, kind);
}

int discovery_find(const json_t *config, const json_t *listing, char **ret, struct error *err)
{
    const json_t *resource = NULL;
    int r = find_resource(config, listing, &resource, err);
    if (r < 0)
        return r;
    const char *plural = json_text_at(resource, "name", "");
    const char *namespace = json_text_at(config, "namespace", NULL);
    if (!has_word(json_at(resource, "verbs"), "watch"))
        return error_say(err, -EINVAL, "%s cannot be watched", plural);
    if (namespace && !json_bool_at(resource, "namespaced", false))
        return error_say(err, -EINVAL, "%s are in no namespace, so leave that key out", plural);

    AUTO_FREE char *group = discovery_path(config);
    struct buffer path = {0};
    buffer_printf(&path, "%s/", group);
    if (namespace)
        buffer_printf(&path, "namespaces/%s/", namespace);
    percent_encode(slice_of(plural), &path);
    client_add_parameter(&path, "labelSelector", json_text_at(config, "labelSelector", NULL));
    client_add_parameter(&path, "fieldSelector", json_text_at(config, "fieldSelector", NULL));
    *ret = buffer_take(&path);
    return 0;
}
