#include "cli/fission/noun.h"

#include "base/text.h"
#include "cli/fission/fields.h"
#include "cli/output.h"

#define NAME_FLAG                      \
    {                                  \
        {                              \
            "name", "NAME", "Its name" \
        }                              \
    }

const struct foreign_flag name_flags[] = {NAME_FLAG, {{0}}};

const struct foreign_flag create_flags[] = {
    NAME_FLAG,
    {{"spec", .help = "Write it among the specs, not to the server"}},
    {{"specdir", "DIR", "The folder of specs (specs)"}},
    {{"dry", .help = "Print the specs, and write nothing"}},
    {{0}},
};

const struct foreign_flag delete_flags[] = {
    NAME_FLAG,
    {{"ignorenotfound", .help = "Succeed if there is none"}},
    {{"force", .help = "Even if functions use it", .letter = 'f'}},
    {{0}},
};

/* Fission's names are those of Kubernetes. They also end up in the names of spec files. */
static int check_name(const char *name, struct error *err)
{
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._")])
        return usage_error(err, "--name may hold only letters, digits, \"-\" and \".\", not \"%s\"",
                           name);
    return 0;
}

static int choose_name(const struct noun *noun, const struct arguments *arguments, char **ret,
                       struct error *err)
{
    const char *name = arguments_value(arguments, "name", "");
    if (*name || !noun->named_after[0]) {
        int r = arguments_require(arguments, "name", &name, err);
        *ret = xstrdup(name);
        return r < 0 ? r : check_name(name, err);
    }
    const char *stem = NULL;
    for (size_t i = 0; i < ARRAY_LEN(noun->named_after) && noun->named_after[i] && !stem; i++)
        stem = arguments_value(arguments, noun->named_after[i], NULL);
    *ret = errand_invent_name(stem ? basename(stem) : NULL);
    return 0;
}

static int check_is_new(const struct noun *noun, struct errand *errand, const char *name,
                        struct error *err)
{
    if (arguments_switch(errand->arguments, "dry"))
        return 0;
    AUTO_JSON json_t *existing = NULL;
    int r = errand_find(errand, noun->kind, name, &existing, err);
    if (r == 0)
        return error_say(err, -EEXIST, "the %s %s already exists%s", noun->kind, name,
                         errand->session ? "" : " among the specs");
    return r == -ENOENT ? 0 : r;
}

/* effect is "created" or "updated". */
static int add_changed(const struct noun *noun, struct errand *errand, json_t *object,
                       const char *effect, struct error *err)
{
    int r = fields_apply(errand, object, err);
    if (r == 0 && noun->complete)
        r = noun->complete(errand, object, err);
    AUTO_FREE char *receipt = xasprintf("%s '%s' %s", noun->called, object_name(object), effect);
    if (r == 0)
        errand_add(errand, object, receipt);
    return r;
}

int noun_create(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct noun *noun = subject;
    AUTO_FREE char *name = NULL;
    AUTO_ERRAND struct errand errand = {0};
    int r = choose_name(noun, arguments, &name, err);
    for (size_t i = 0; i < ARRAY_LEN(noun->required) && noun->required[i] && r == 0; i++)
        r = arguments_require(arguments, noun->required[i], &(const char *){NULL}, err);
    if (r == 0)
        r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = check_is_new(noun, &errand, name, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *object = errand_new_object(&errand, noun->kind, name);
    if (noun->defaults)
        json_object_set_new(object, "spec", json_loads(noun->defaults, 0, NULL));
    r = add_changed(noun, &errand, object, "created", err);
    if (r == 0 && noun->accompany)
        r = noun->accompany(&errand, object, err);
    AUTO_FREE char *file = xasprintf("%s-%s.yaml", noun->file_prefix, name);
    return r < 0 ? r : errand_write(&errand, file, err);
}

int noun_open_named(const struct noun *noun, const struct arguments *arguments,
                    struct errand *errand, json_t **ret, struct error *err)
{
    const char *name = NULL;
    int r = arguments_require(arguments, "name", &name, err);
    if (r == 0)
        r = errand_open(arguments, errand, err);
    return r < 0 ? r : imports_get(errand->session, fission_reference(noun->kind, name), ret, err);
}

int noun_update(const void *subject, const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entry = NULL;
    int r = noun_open_named(subject, arguments, &errand, &entry, err);
    if (r == 0)
        r = add_changed(subject, &errand, json_at(entry, "original"), "updated", err);
    return r < 0 ? r : errand_write(&errand, NULL, err);
}

int noun_check_unused(const struct noun *noun, struct errand *errand, const char *name,
                      const char *except, struct error *err)
{
    if (!noun->used_through || arguments_switch(errand->arguments, "force"))
        return 0;
    AUTO_JSON json_t *users = NULL;
    int r = errand_select(errand, function_noun.kind, noun->used_through, name, &users, err);
    size_t i;
    json_t *entry;
    json_array_foreach(users, i, entry) {
        const char *user = object_name(json_at(entry, "original"));
        if (!text_equal(user, except))
            return error_say(err, -EBUSY, "the function %s uses the %s %s: add --force to go on",
                             user, noun->kind, name);
    }
    return r;
}

int noun_delete_all(const struct noun *noun, struct errand *errand, const json_t *entries,
                    struct error *err)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *name = object_name(json_at(json_array_get(entries, i), "original"));
        int r = imports_delete(errand->session, fission_reference(noun->kind, name), err);
        if (r < 0)
            return r;
        print("%s '%s' deleted", noun->called, name);
    }
    return 0;
}

int noun_delete(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct noun *noun = subject;
    const char *name = arguments_value(arguments, "name", "");
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entry = NULL;
    int r = noun_open_named(noun, arguments, &errand, &entry, err);
    if (r == -ENOENT && arguments_switch(arguments, "ignorenotfound"))
        return 0;
    if (r == 0)
        r = noun_check_unused(noun, &errand, name, NULL, err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *entries = json_pack("[O]", entry);
    return noun_delete_all(noun, &errand, entries, err);
}

const struct foreign_command delete_verb = {
    .name = "delete",
    .summary = "Delete one",
    .flags = {delete_flags},
    .run_on = noun_delete,
};
