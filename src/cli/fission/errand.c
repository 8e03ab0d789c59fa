#include "cli/fission/errand.h"

#include "base/random.h"
#include "base/text.h"
#include "cli/apply.h"
#include "cli/data_folder.h"
#include "cli/fission/spec_folder.h"
#include "cli/output.h"

/* Older releases have a flag for the namespace of each kind. Here they all mean the one. */
static int read_namespace(const struct arguments *arguments, const char **ret, struct error *err)
{
    const char *namespace = NULL;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (!text_equal(given->flag->name, "namespace") || !*given->value)
            continue;
        if (namespace && !text_equal(namespace, given->value))
            return usage_error(err, "one command cannot work in both the namespaces %s and %s",
                               namespace, given->value);
        namespace = given->value;
    }
    *ret = namespace;
    return 0;
}

int errand_open(const struct arguments *arguments, struct errand *errand, struct error *err)
{
    *errand = (struct errand){arguments, .objects = json_array(), .receipts = json_array()};
    int r = read_namespace(arguments, &errand->namespace, err);
    if (r < 0)
        return r;
    bool dry = arguments_switch(arguments, "dry");
    if (dry || arguments_switch(arguments, "spec")) {
        r = spec_folder_read(spec_folder_of(arguments), &errand->specs, err);
        return dry && r == -ENOENT ? 0 : r;
    }

    /* With neither, the login's namespace applies. */
    const char *named = errand->namespace ?: environment_value("FISSION_DEFAULT_NAMESPACE");
    struct given_flag namespace = {namespace_flags, named};
    r = session_open(&(struct arguments){.flags = &namespace, .flag_count = named ? 1 : 0},
                     &errand->session, err);
    if (r == 0)
        errand->namespace = errand->session->namespace;
    return r;
}

void errand_close(struct errand *errand)
{
    session_close(&errand->session);
    json_decref(errand->specs);
    json_decref(errand->objects);
    json_decref(errand->receipts);
}

json_t *errand_refer(const struct errand *errand, const char *name)
{
    json_t *reference = json_pack("{so}", "name", json_text(slice_of(name)));
    if (errand->namespace)
        json_object_set_new(reference, "namespace", json_text(slice_of(errand->namespace)));
    return reference;
}

json_t *errand_new_object(const struct errand *errand, const char *kind, const char *name)
{
    return json_pack("{ss ss so s{}}", "apiVersion", FISSION_API_VERSION, "kind", kind, "metadata",
                     errand_refer(errand, name), "spec");
}

static int find_spec(const struct errand *errand, const char *kind, const char *name, json_t **ret,
                     struct error *err)
{
    const char *namespace = errand->namespace ?: DEFAULT_NAMESPACE;
    size_t i;
    json_t *spec;
    json_array_foreach(errand->specs, i, spec) {
        if (text_equal(json_text_at(spec, "kind", ""), kind) &&
            text_equal(object_name(spec), name) &&
            text_equal(json_text_at(spec, "metadata.namespace", namespace), namespace)) {
            *ret = json_incref(spec);
            return 0;
        }
    }
    return error_say(err, -ENOENT, "there is no %s %s in %s", kind, name,
                     spec_folder_of(errand->arguments));
}

int errand_find(struct errand *errand, const char *kind, const char *name, json_t **ret,
                struct error *err)
{
    if (!errand->session)
        return find_spec(errand, kind, name, ret, err);
    AUTO_JSON json_t *entry = NULL;
    int r = imports_get(errand->session, fission_reference(kind, name), &entry, err);
    if (r == 0)
        *ret = json_incref(json_at(entry, "original"));
    return r;
}

int errand_select(struct errand *errand, const char *kind, const char *field, const char *value,
                  json_t **ret, struct error *err)
{
    AUTO_JSON json_t *entries = NULL;
    int r = imports_list(errand->session, fission_reference(kind, NULL), &entries, err);
    if (r < 0)
        return r;
    *ret = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach(entries, i, entry)
        if (!value || text_equal(json_text_at(json_at(entry, "original"), field, ""), value))
            json_array_append(*ret, entry);
    return 0;
}

void errand_add(struct errand *errand, json_t *object, const char *receipt)
{
    json_array_append(errand->objects, object);
    if (receipt)
        json_array_append_new(errand->receipts, json_text(slice_of(receipt)));
}

struct arguments errand_import_arguments(const struct errand *errand)
{
    const struct arguments *all = errand->arguments;
    struct arguments kept = {.flags = xcalloc(all->flag_count + 1, sizeof *kept.flags)};
    for (size_t i = 0; i < all->flag_count; i++)
        for (const struct flag *flag = import_flags; flag->name; flag++)
            if (text_equal(all->flags[i].flag->name, flag->name))
                kept.flags[kept.flag_count++] = all->flags[i];
    return kept;
}

static int write_to_server(struct errand *errand, struct error *err)
{
    CLEANUP(arguments_release) struct arguments arguments = errand_import_arguments(errand);
    struct apply_input input = {.objects = errand->objects, .quiet = true, .forgiving = true};
    int r = apply_given(errand->session, &arguments, &input, err);
    for (size_t i = 0; i < json_array_size(errand->receipts) && r == 0; i++)
        print("%s", json_string_value(json_array_get(errand->receipts, i)));
    return r;
}

int errand_write(struct errand *errand, const char *file, struct error *err)
{
    if (errand->session)
        return write_to_server(errand, err);
    if (!arguments_switch(errand->arguments, "dry"))
        return spec_folder_append(spec_folder_of(errand->arguments), file, errand->objects, err);
    for (size_t i = 0; i < json_array_size(errand->objects); i++)
        print_item(json_array_get(errand->objects, i), FORMAT_YAML);
    return 0;
}

const json_t *entry_native(const json_t *entry, enum kind_id kind)
{
    size_t i;
    json_t *native;
    json_array_foreach(json_at(entry, "natives"), i, native)
        if (reference_of(native).kind == &kinds[kind])
            return native;
    return NULL;
}

char *errand_invent_name(const char *stem)
{
    enum { RANDOM_BYTES = 4, LONGEST_STEM = 40 };
    AUTO_FREE char *valid = stem ? name_nearest(stem) : NULL;
    AUTO_FREE char *digits = random_hex(RANDOM_BYTES);
    return xasprintf("%.*s-%s", LONGEST_STEM, valid ?: "unnamed", digits);
}
