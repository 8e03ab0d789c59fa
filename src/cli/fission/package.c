/* `kaon fission package`. We build functions, not packages, so a package's status is that of the
 * builds of the functions that use it. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/fission/archives.h"
#include "cli/fission/noun.h"
#include "cli/log_reader.h"
#include "cli/revisions.h"
#include "model/patch.h"
#include "model/revision.h"

static const struct column columns[] = {
    {"NAME", "metadata.name"},           {"BUILD_STATUS", "status.buildstatus"},
    {"ENV", "spec.environment.name"},    {"LASTUPDATEDAT", "status.lastUpdateTimestamp"},
    {"NAMESPACE", "metadata.namespace"}, {0},
};

const struct noun package_noun = {
    .kind = "Package",
    .called = "Package",
    .file_prefix = "package",
    .required = {"env"},
    .columns = columns,
    .named_after = {"code", "deployarchive", "sourcearchive"},
    .used_through = "spec.package.packageref.name",
    .complete = archives_apply,
};

static bool uses(const json_t *function_entry, const json_t *package)
{
    const json_t *function = json_at(function_entry, "original");
    return text_equal(json_text_at(function, package_noun.used_through, ""), object_name(package));
}

static bool is_used(const json_t *package, const json_t *functions)
{
    for (size_t i = 0; i < json_array_size(functions); i++)
        if (uses(json_array_get(functions, i), package))
            return true;
    return false;
}

/* The revision whose build speaks for the package: one that failed, else one under way, else any.
 * NULL if no function uses it. */
static int find_build(struct session *session, const json_t *package, const json_t *functions,
                      json_t **ret, struct error *err)
{
    AUTO_JSON json_t *chosen = NULL;
    size_t i;
    json_t *entry;
    json_array_foreach(functions, i, entry) {
        if (!uses(entry, package) || build_has_failed(revision_build_phase(chosen)))
            continue;
        const json_t *native = entry_native(entry, KIND_FUNCTION);
        AUTO_JSON json_t *revision = NULL;
        int r = revision_fetch(session, native, json_int_at(native, "status.latestRevision", 0),
                               &revision, err);
        if (r < 0)
            return r;
        enum build_phase phase = revision_build_phase(revision);
        if (!chosen || build_has_failed(phase) || build_is_under_way(phase)) {
            json_decref(chosen);
            chosen = take_ptr(&revision);
        }
    }
    *ret = take_ptr(&chosen);
    return 0;
}

/* Scripts wait for "succeeded" before they make a function, so that is what no build counts as. */
static const char *status_of(const json_t *revision)
{
    enum build_phase phase = revision_build_phase(revision);
    if (build_is_under_way(phase))
        return phase == BUILD_QUEUED ? "pending" : "running";
    return build_has_failed(phase) ? "failed" : "succeeded";
}

static int add_status(struct session *session, json_t *entry, const json_t *functions,
                      struct error *err)
{
    json_t *package = json_at(entry, "original");
    AUTO_JSON json_t *revision = NULL;
    int r = find_build(session, package, functions, &revision, err);
    const json_t *newest = revision ?: json_array_get(json_at(entry, "natives"), 0);
    patch_set(package, "status.buildstatus", json_string(status_of(revision)));
    patch_set(package, "status.lastUpdateTimestamp",
              json_string(json_text_at(newest, "metadata.creationTimestamp", "")));
    return r;
}

int package_add_statuses(struct errand *errand, const json_t *entries, struct error *err)
{
    AUTO_JSON json_t *functions = NULL;
    int r = errand_select(errand, function_noun.kind, NULL, NULL, &functions, err);
    for (size_t i = 0; i < json_array_size(entries) && r == 0; i++)
        r = add_status(errand->session, json_array_get(entries, i), functions, err);
    return r;
}

/* The entries of all packages, or with --orphan of those that no function uses. */
static int select_packages(struct errand *errand, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *entries = NULL;
    AUTO_JSON json_t *functions = NULL;
    int r = errand_select(errand, package_noun.kind, NULL, NULL, &entries, err);
    if (r == 0 && arguments_switch(errand->arguments, "orphan"))
        r = errand_select(errand, function_noun.kind, NULL, NULL, &functions, err);
    if (r < 0)
        return r;
    for (size_t i = json_array_size(entries); i-- > 0;)
        if (is_used(json_at(json_array_get(entries, i), "original"), functions))
            json_array_remove(entries, i);
    *ret = take_ptr(&entries);
    return 0;
}

static int list_packages(const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entries = NULL;
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = select_packages(&errand, &entries, err);
    if (r == 0)
        r = package_add_statuses(&errand, entries, err);

    const char *wanted = arguments_value(arguments, "status", NULL);
    for (size_t i = json_array_size(entries); wanted && i-- > 0;)
        if (!text_equal(json_text_at(json_array_get(entries, i), "original.status.buildstatus", ""),
                        wanted))
            json_array_remove(entries, i);
    return r < 0 ? r : listing_print(arguments, columns, entries, err);
}

static int print_build_log(struct session *session, const json_t *revision, struct error *err)
{
    struct revision read = revision_read(revision);
    struct log_query query = {
        .function = session_refer(session, KIND_FUNCTION, read.function),
        .build = json_int_at(revision, "status.build.from", read.number),
    };
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(session, &query);
    return log_reader_wait(reader, err);
}

static int show_info(const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entry = NULL;
    AUTO_JSON json_t *functions = NULL;
    AUTO_JSON json_t *revision = NULL;
    int r = noun_open_named(&package_noun, arguments, &errand, &entry, err);
    const json_t *package = json_at(entry, "original");
    if (r == 0)
        r = errand_select(&errand, function_noun.kind, NULL, NULL, &functions, err);
    if (r == 0)
        r = find_build(errand.session, package, functions, &revision, err);
    if (r < 0)
        return r;

    print("Name:        %s\nEnvironment: %s\nStatus:      %s\nBuild Logs:", object_name(package),
          json_text_at(package, "spec.environment.name", ""), status_of(revision));
    if (!revision && json_at(package, "spec.source"))
        note("It will be built when a function uses it.");
    if (revision_build_phase(revision) == BUILD_NOT_NEEDED)
        return 0;
    return print_build_log(errand.session, revision, err);
}

static int rebuild_package(const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entry = NULL;
    int r = noun_open_named(&package_noun, arguments, &errand, &entry, err);
    if (r < 0)
        return r;
    json_t *package = json_at(entry, "original");
    patch_set_key(package, "metadata.annotations", SLICE("kaon/rebuild"),
                  json_string(timestamp_of(clock_wall_ms()).text));
    AUTO_FREE char *receipt = xasprintf("Package '%s' rebuilt", object_name(package));
    errand_add(&errand, package, receipt);
    return errand_write(&errand, NULL, err);
}

static int update_package(const struct arguments *arguments, struct error *err)
{
    const char *name = NULL;
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *users = NULL;
    int r = arguments_require(arguments, "name", &name, err);
    if (r == 0)
        r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = errand_select(&errand, function_noun.kind, package_noun.used_through, name, &users,
                          err);
    if (r == 0 && json_array_size(users) > 1)
        r = noun_check_unused(&package_noun, &errand, name, NULL, err);
    return r < 0 ? r : noun_update(&package_noun, arguments, err);
}

static int delete_packages(const struct arguments *arguments, struct error *err)
{
    if (!arguments_switch(arguments, "orphan"))
        return noun_delete(&package_noun, arguments, err);
    if (arguments_has(arguments, "name"))
        return usage_error(err, "--name and --orphan cannot be used together");

    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *orphans = NULL;
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = select_packages(&errand, &orphans, err);
    return r < 0 ? r : noun_delete_all(&package_noun, &errand, orphans, err);
}

static const struct foreign_flag environment_flags[] = {
    {{"env", "NAME", "Its environment"}},
    {{0}},
};

static const struct foreign_flag force_flags[] = {
    {{"force", .help = "Even if several functions use it", .letter = 'f'}},
    {{0}},
};

static const struct foreign_flag orphan_flags[] = {
    {{"orphan", .help = "All that no function uses"}},
    {{0}},
};

static const struct foreign_flag status_flags[] = {
    {{"status", "STATUS", "Only those with this build status"}},
    {{0}},
};

static const struct foreign_command create = {
    .name = "create",
    .summary = "Upload code for functions to share",
    .flags = {create_flags, environment_flags, archive_flags},
    .run_on = noun_create,
};

static const struct foreign_command update = {
    .name = "update",
    .summary = "Change a package, and the functions that use it",
    .flags = {name_flags, environment_flags, archive_flags, force_flags},
    .run = update_package,
};

static const struct foreign_command delete = {
    .name = "delete",
    .summary = "Delete a package, or all that are unused",
    .flags = {delete_flags, orphan_flags},
    .run = delete_packages,
};

static const struct foreign_command list = {
    .name = "list",
    .summary = "List the packages of the namespace",
    .flags = {orphan_flags, status_flags, output_flags},
    .run = list_packages,
};

static const struct foreign_command info = {
    .name = "info",
    .summary = "Show a package's build status and log",
    .flags = {name_flags},
    .run = show_info,
};

static const struct foreign_command rebuild = {
    .name = "rebuild",
    .summary = "Build the functions that use a package again",
    .flags = {name_flags},
    .run = rebuild_package,
};

const struct foreign_command package_commands = {
    .name = "package",
    .aliases = "pkg",
    .summary = "Packages, which hold code",
    .subject = &package_noun,
    .commands = (const struct foreign_command *const[]){&create, &update, &delete, &list, &info,
                                                        &rebuild, NULL},
};
