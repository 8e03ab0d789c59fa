#include "cli/manifests_import.h"

#include "base/text.h"
#include "cli/data_folder.h"
#include "cli/imports.h"
#include "cli/output.h"
#include "cli/runtimes.h"
#include "cli/write.h"
#include "compat/import.h"
#include "model/selector.h"

struct importing {
    struct manifests *manifests;
    const char *prune;
    json_t *obsolete;
};

static struct place place_of(const void *tag)
{
    const struct foreign_item *item = tag;
    return item ? item->place : (struct place){0};
}

static bool is_to_be_pruned(const struct importing *importing, const json_t *object)
{
    return importing->prune &&
           selector_matches(importing->prune, json_at(object, "metadata.labels"));
}

static void on_object(const json_t *object, const json_t *causes, const void *tag, void *arg)
{
    const struct importing *importing = arg;
    bool gives_way = !tag && (is_to_be_pruned(importing, object) ||
                              manifests_find(importing->manifests, reference_of(object)));
    if (!gives_way)
        manifests_add_imported(importing->manifests, object, place_of(tag), causes);
}

static void on_remark(enum import_level level, const void *tag, const char *subject,
                      const char *field, const char *text, void *arg)
{
    static const char *const labels[] = {
        [IMPORT_NOTICE] = "notice: ", [IMPORT_WARNING] = "warning: ", [IMPORT_FAULT] = ""};
    const struct importing *importing = arg;
    struct place place = place_of(tag);
    AUTO_FREE char *where = place_describe(&place, field);
    AUTO_FREE char *message =
        xasprintf("%s%s%s: %s%s%s", where, labels[level], subject, field, *field ? ": " : "", text);
    if (level == IMPORT_FAULT)
        manifests_fault(importing->manifests, message);
    else
        note("%s", message);
}

static void on_obsolete(const json_t *stored, void *arg)
{
    const struct importing *importing = arg;
    if (!is_to_be_pruned(importing, stored) &&
        !manifests_find(importing->manifests, reference_of(stored)))
        json_array_append(importing->obsolete, (json_t *)stored);
}

static int read_overrides(const struct arguments *arguments, json_t *runtime_of, struct error *err)
{
    for (size_t i = 0; i < arguments->flag_count; i++) {
        struct slice name;
        const char *runtime;
        if (!text_equal(arguments->flags[i].flag->name, "runtime-for"))
            continue;
        if (!pair_split(arguments->flags[i].value, &name, &runtime) || name_check(runtime, err) < 0)
            return usage_error(err, "--runtime-for takes NAME=RUNTIME, such as my-env=python");
        patch_set_key(runtime_of, "", name, json_string(runtime));
    }
    return 0;
}

static void translate(struct importing *importing, const struct import_options *options)
{
    AUTO_IMPORT struct import *import = import_new(options);
    LIST_FOR_EACH(item, &importing->manifests->foreign_items, struct foreign_item, node)
        import_add(import, item->value,
                   (struct import_origin){item->place.file, item->folder, item});
    import_translate(import, &(struct import_sink){on_object, on_remark, on_obsolete, importing});
}

int manifests_import(struct manifests *manifests, struct session *session,
                     const struct arguments *arguments, const char *prune, json_t *obsolete,
                     struct error *err)
{
    AUTO_JSON json_t *runtime_of = json_object();
    int r = read_overrides(arguments, runtime_of, err);
    if (r < 0 || manifests->foreign_items.length == 0)
        return r;

    AUTO_JSON json_t *runtimes = NULL;
    AUTO_JSON json_t *stored = NULL;
    const json_t *server = NULL;
    if (session)
        r = runtimes_fetch(session, session->namespace, &runtimes, err);
    if (session && r == 0)
        r = imports_fetch(session, &stored, err);
    if (session && r == 0)
        r = session_server(session, &server, err);
    if (r < 0)
        return r;

    struct import_options options = {
        .namespace = manifests->namespace,
        .runtime_of = runtime_of,
        .runtimes = runtimes,
        .stored = stored,
        .kafka_brokers =
            arguments_value(arguments, "kafka-brokers", environment_value("KAON_KAFKA_BROKERS")),
        .nats_servers =
            arguments_value(arguments, "nats-servers", environment_value("KAON_NATS_SERVERS")),
        .one_machine = server && !json_bool_at(server, "cluster", false),
    };
    translate(&(struct importing){manifests, prune, obsolete}, &options);
    return 0;
}
