#include "controller/secrets.h"

#include "controller/keyring.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "controller/privilege.h"

static const char *const sections[] = {"data", "binaryData"};

static char *owner_of(const struct edit *edit, const char *name)
{
    return xasprintf("%s/%s", edit->namespace, name);
}

static int unseal(struct edit *edit, const char *name, struct slice sealed, json_t **ret)
{
    struct error *err = &edit->fault.error;
    AUTO_FREE char *owner = owner_of(edit, name);
    AUTO_BUFFER struct buffer plain = {0};
    int r = keyring_unseal(edit->controller->keyring, owner, sealed, &plain, err);
    if (r == 0)
        r = json_parse(buffer_slice(&plain), ret, err);
    if (r < 0)
        return error_wrap(err, r, "secret \"%s\" cannot be read, only replaced or deleted", name);
    return 0;
}

static int unseal_old(struct edit *edit, json_t **ret)
{
    return unseal(edit, edit->name, edit->old_sealed, ret);
}

int secrets_read(struct edit *edit, const char *name, json_t **ret)
{
    AUTO_FREE char *key = layout_object_key(&kinds[KIND_SECRET], edit->namespace, name);
    const struct store_entry *entry;
    int r = transaction_get(edit->transaction, key, &entry);
    if (r < 0)
        return r;
    *ret = NULL;
    return entry ? unseal(edit, name, layout_sealed(entry->value), ret) : 0;
}

static int reveal(struct edit *edit, json_t *secret)
{
    json_t *values = NULL;
    int r = unseal_old(edit, &values);
    if (r == 0)
        json_object_set_new(secret, "spec", values);
    return r;
}

/* A key that the patch sets in one section leaves the other. */
static int make_way_for_keys(struct edit *edit, json_t *base)
{
    for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
        json_t *other = json_object_get(json_at(base, "spec"), sections[1 - i]);
        const char *key;
        json_t *value;
        json_object_foreach(json_object_get(json_at(edit->body, "spec"), sections[i]), key, value)
            if (!json_is_null(value))
                json_object_del(other, key);
    }
    return 0;
}

static int drop_empty_sections(struct edit *edit, struct draft *draft)
{
    (void)edit;
    json_t *spec = json_at(draft->object, "spec");
    for (size_t i = 0; i < ARRAY_LEN(sections); i++)
        if (json_object_size(json_object_get(spec, sections[i])) == 0)
            json_object_del(spec, sections[i]);
    return 0;
}

const struct object_rules config_rules = {make_way_for_keys, drop_empty_sections, NULL};

static int before_patch(struct edit *edit, json_t *base)
{
    int r = reveal(edit, base);
    return r < 0 ? r : make_way_for_keys(edit, base);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static json_t *list_keys(const json_t *values)
{
    size_t count =
        json_object_size(json_at(values, "data")) + json_object_size(json_at(values, "binaryData"));
    AUTO_FREE const char **keys = xcalloc(count, sizeof *keys);
    count = 0;
    for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
        const char *key;
        json_t *value;
        json_object_foreach(json_object_get(values, sections[i]), key, value)
            keys[count++] = key;
    }
    qsort(keys, count, sizeof *keys, compare_keys);

    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(keys[i]));
    return list;
}

static void seal(struct edit *edit, struct draft *draft)
{
    drop_empty_sections(edit, draft);
    const json_t *values = json_at(draft->object, "spec");
    AUTO_JSON json_t *old_values = NULL;
    draft->renew =
        !edit->old || unseal_old(edit, &old_values) < 0 || !json_equal(values, old_values);

    AUTO_FREE char *owner = owner_of(edit, edit->name);
    AUTO_BUFFER struct buffer plain = {0};
    json_append(&plain, values);
    draft->sealed = keyring_seal(edit->controller->keyring, owner, buffer_slice(&plain));

    json_object_set_new(draft->object, "status", json_pack("{so}", "keys", list_keys(values)));
    json_object_set_new(draft->object, "spec", json_object());
}

/* A Secret that was read from the API has an empty spec, and writing it back must lose nothing. */
static int prepare(struct edit *edit, struct draft *draft)
{
    bool names_values = json_object_size(json_at(draft->object, "spec")) > 0 ||
                        json_at(edit->body, "spec.data") || json_at(edit->body, "spec.binaryData");
    if (!names_values && edit->old) {
        draft->sealed = xasprintf("%.*s", SLICE_ARGS(edit->old_sealed));
        return 0;
    }
    if (!names_values && json_array_size(json_at(edit->body, "status.keys")) > 0)
        return fault_say(&edit->fault, "spec",
                         "has no values, because the API never gives out a secret's; add data");
    seal(edit, draft);
    return 0;
}

const struct object_rules secret_rules = {before_patch, prepare, NULL};

static int plan_get_data(struct edit *edit)
{
    edit->answer = json_incref(edit->old);
    int r = privilege_check_secret(edit);
    if (r == 0)
        r = edit_require_old(edit);
    return r < 0 ? r : reveal(edit, edit->answer);
}

void secrets_get_data(const struct call *call)
{
    AUTO_FREE char *trigger = http_request_parameter(call->request, "trigger");
    struct error err;
    if (trigger && name_check(trigger, &err) < 0)
        http_respond_problem(call->request, 400, "trigger: %s", err.message);
    else
        edit_start(call, json_pack("{ss*}", "trigger", trigger), plan_get_data);
}
