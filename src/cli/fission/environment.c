/* `kaon fission environment`. */
#include "cli/fission/fields.h"
#include "cli/fission/noun.h"
#include "model/patch.h"

static int complete(struct errand *errand, json_t *environment, struct error *err)
{
    (void)errand;
    (void)err;
    /* The stock script, which is on the PATH of every builder's image. */
    if (*json_text_at(environment, "spec.builder.image", "") &&
        !*json_text_at(environment, "spec.builder.command", ""))
        patch_set(environment, "spec.builder.command", json_string("build"));
    return 0;
}

static const struct column columns[] = {
    {"NAME", "metadata.name"},
    {"IMAGE", "spec.runtime.image"},
    {"BUILDER_IMAGE", "spec.builder.image"},
    {"POOLSIZE", "spec.poolsize", "0"},
    RESOURCE_COLUMNS,
    {"EXTNET", "spec.allowAccessToExternalNetwork", "false"},
    {"GRACETIME", "spec.terminationGracePeriod", "0"},
    {"NAMESPACE", "metadata.namespace"},
    {0},
};

const struct noun environment_noun = {
    .kind = "Environment",
    .called = "environment",
    .file_prefix = "env",
    .required = {"image"},
    .defaults = "{\"version\": 3, \"poolsize\": 3}",
    .columns = columns,
    .used_through = "spec.environment.name",
    .complete = complete,
};

static const struct foreign_flag flags[] = {
    {{"image", "IMAGE", "Its image, whose name tells the runtime", "spec.runtime.image"}},
    {{"builder", "IMAGE", "The image of its builder", "spec.builder.image"}},
    {{"buildcmd", "COMMAND", "What builds a package (build)", "spec.builder.command"}},
    {{"poolsize", "N", "The size of its pool (3)", "spec.poolsize"}},
    {{"version", "N", "The version of its interface (3)", "spec.version"}},
    {{"keeparchive", NULL, "Do not unpack archives", "spec.keeparchive"}},
    {{"runtime-env", "NAME=VALUE", "Variables for functions", "spec.runtime.container.env"},
     .splits = true},
    {{"builder-env", "NAME=VALUE", "Variables for builds", "spec.builder.container.env"},
     .splits = true},
    {{"graceperiod", "SECONDS", "How long a pod may take to end", "spec.terminationGracePeriod"},
     .aliases = "period"},
    {{"externalnetwork", NULL, "Let it out of a service mesh",
      "spec.allowAccessToExternalNetwork"}},
    {{"imagepullsecret", "NAME", "The secret that pulls the image", "spec.imagepullsecret"}},
    {{0}},
};

static const struct foreign_command create = {
    .name = "create",
    .summary = "Make an environment",
    .flags = {create_flags, flags, resource_flags, metadata_flags},
    .run_on = noun_create,
};

static const struct foreign_command update = {
    .name = "update",
    .summary = "Change an environment, and the functions that use it",
    .flags = {name_flags, flags, resource_flags, metadata_flags},
    .run_on = noun_update,
};

const struct foreign_command environment_commands = {
    .name = "environment",
    .aliases = "env",
    .summary = "Environments, which choose a runtime",
    .subject = &environment_noun,
    .commands = (const struct foreign_command *const[]){&create, &get_verb, &update, &delete_verb,
                                                        &list_verb, NULL},
};
