#include "controller/lookup.h"

#include "controller/layout.h"

void lookup_function(struct store *store, const char *namespace, const char *name,
                     store_done_fn *done, void *arg)
{
    AUTO_FREE char *key = layout_object_key(&kinds[KIND_FUNCTION], namespace, name);
    store_read(store, &(struct store_range){.key = key}, done, arg);
}

int lookup_uid(struct store_result *result, const char *namespace, const char *name, char **ret)
{
    if (result->code < 0)
        return result->code;
    if (result->page.count == 0)
        return lookup_report_missing(&kinds[KIND_FUNCTION], namespace, name, &result->error);

    AUTO_JSON json_t *function = NULL;
    int r = layout_decode(result->page.entries->value, 0, &function, &result->error);
    if (r == 0)
        *ret = xstrdup(json_text_at(function, "metadata.uid", ""));
    return r;
}

int lookup_report_missing(const struct kind *kind, const char *namespace, const char *name,
                          struct error *err)
{
    return error_say(err, -ENOENT, "there is no %s \"%s\" in namespace %s", kind->singular, name,
                     namespace);
}
