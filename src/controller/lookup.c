#include "controller/lookup.h"

#include "controller/layout.h"

struct awaited {
    bool done;
    struct store_result result;
};

static void on_read(struct store_result *result, void *arg)
{
    struct awaited *awaited = arg;
    *awaited = (struct awaited){true, *result};
    if (result->code == 0)
        result->page = (struct store_page){0};
}

int lookup_now(struct controller *controller, const struct store_range *range,
               struct store_page *ret, struct error *err)
{
    struct awaited awaited = {0};
    store_read(controller->store, range, on_read, &awaited);
    while (!awaited.done)
        uv_run(controller->role->loop, UV_RUN_ONCE);

    if (awaited.result.code < 0)
        *err = awaited.result.error;
    else
        *ret = awaited.result.page;
    return awaited.result.code;
}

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
