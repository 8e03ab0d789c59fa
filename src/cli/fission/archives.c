#include "cli/fission/archives.h"

#include <glob.h>

#include "base/text.h"
#include "client/download.h"
#include "model/patch.h"

const struct foreign_flag archive_flags[] = {
    {{"code", "FILE|URL", "One file of code, or a zip, that needs no build"}},
    {{"sourcearchive", "GLOB|URL", "What is to be built"}, .aliases = "src source", .splits = true},
    {{"deployarchive", "GLOB|URL", "What needs no build"}, .aliases = "deploy", .splits = true},
    {{"buildcmd", "COMMAND", "What builds it (the environment's)"}},
    {{"srcchecksum", "SHA256", "The checksum of the source at a URL"}},
    {{"deploychecksum", "SHA256", "The checksum of the deployment at a URL"}},
    {{"insecure", .help = "Do without a checksum"}},
    {{"oci"}, .refusal = "code cannot come from a registry; give --deploy an archive"},
    {{0}},
};

bool archives_are_given(const struct arguments *arguments)
{
    return arguments_has(arguments, "code") || arguments_has(arguments, "sourcearchive") ||
           arguments_has(arguments, "deployarchive");
}

static int check_globs(const char *flag, const json_t *globs, struct error *err)
{
    for (size_t i = 0; i < json_array_size(globs); i++) {
        const char *pattern = json_string_value(json_array_get(globs, i));
        if (download_is_url(pattern))
            return usage_error(err, "--%s takes either one URL or files", flag);
        glob_t found = {0};
        int r = glob(pattern, GLOB_PERIOD | GLOB_NOSORT, NULL, &found);
        globfree(&found);
        if (r != 0)
            return error_say(err, -ENOENT, "--%s: no file matches \"%s\"", flag, pattern);
    }
    return 0;
}

/* field is "spec.source" or "spec.deployment". */
static int set_archive(struct errand *errand, json_t *package, const char *field, const char *flag,
                       const char *checksum, struct error *err)
{
    AUTO_JSON json_t *globs = arguments_list(errand->arguments, flag);
    const char *first = json_string_value(json_array_get(globs, 0));
    if (!first)
        return 0;

    AUTO_JSON json_t *archive = json_pack("{ss ss}", "type", "url", "url", first);
    if (json_array_size(globs) > 1 || !download_is_url(first)) {
        int r = check_globs(flag, globs, err);
        if (r < 0)
            return r;
        /* The same name each time, so that giving the same code again is no change. */
        AUTO_FREE char *name = xasprintf("%s-%s", object_name(package), field + strlen("spec."));
        AUTO_JSON json_t *upload =
            json_pack("{ss ss sO}", "kind", "ArchiveUploadSpec", "name", name, "include", globs);
        errand_add(errand, upload, NULL);
        json_object_set_new(archive, "url", json_sprintf("archive://%s", name));
    }
    if (checksum)
        json_object_set_new(
            archive, "checksum",
            json_pack("{ss so}", "type", "sha256", "sum", json_text(slice_of(checksum))));
    patch_set(package, field, take_ptr(&archive));
    return 0;
}

int archives_apply(struct errand *errand, json_t *package, struct error *err)
{
    const struct arguments *arguments = errand->arguments;
    json_t *spec = json_at(package, "spec");
    if (arguments_has(arguments, "code") && arguments_has(arguments, "deployarchive"))
        return usage_error(err, "--code and --deploy cannot be used together");
    if (archives_are_given(arguments)) {
        json_object_del(spec, "source");
        json_object_del(spec, "deployment");
        json_object_del(package, "status");
    } else if (!json_at(spec, "source") && !json_at(spec, "deployment")) {
        return usage_error(err, "name the code with --code, --src or --deploy");
    }

    const char *environment = arguments_value(arguments, "env", NULL);
    const char *command = arguments_value(arguments, "buildcmd", NULL);
    if (environment)
        json_object_set_new(spec, "environment", errand_refer(errand, environment));
    if (command)
        json_object_set_new(spec, "buildcmd", json_text(slice_of(command)));

    int r = set_archive(errand, package, "spec.deployment",
                        arguments_has(arguments, "code") ? "code" : "deployarchive",
                        arguments_value(arguments, "deploychecksum", NULL), err);
    return r < 0 ? r
                 : set_archive(errand, package, "spec.source", "sourcearchive",
                               arguments_value(arguments, "srcchecksum", NULL), err);
}
