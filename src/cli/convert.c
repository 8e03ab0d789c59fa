#include "base/text.h"
#include "cli/imports.h"
#include "cli/manifests_import.h"
#include "cli/output.h"
#include "model/patch.h"

static int gather(const struct arguments *arguments, struct manifests *manifests, struct error *err)
{
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (text_equal(arguments->flags[i].flag->name, "file"))
            manifests_read(manifests, arguments->flags[i].value);
    if (manifests->count + manifests->faults + manifests->foreign_items.length == 0)
        return error_say(err, -ENOENT, "no objects were found in %s",
                         arguments_value(arguments, "file", ""));

    int r = manifests_import(manifests, NULL, arguments, NULL, NULL, err);
    if (r == 0 && manifests->faults)
        return error_say(err, -EINVAL, "%s; nothing was converted",
                         counted((int64_t)manifests->faults, "problem").text);
    return r;
}

static int convert(const struct arguments *arguments, struct error *err)
{
    enum format format;
    int r = format_of(arguments, &format, err);
    if (r < 0)
        return r;
    if (!arguments_has(arguments, "file"))
        return usage_error(err, "name the manifests with -f FILE_OR_DIR");

    AUTO_MANIFESTS struct manifests manifests = {
        .namespace = arguments_value(arguments, "namespace", DEFAULT_NAMESPACE),
        .only_there = arguments_has(arguments, "namespace"),
    };
    r = gather(arguments, &manifests, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *objects = json_array();
    for (size_t i = 0; i < manifests.count; i++) {
        struct item *item = manifests.items[i];
        if (item->source)
            patch_set(item->object, "spec.source.path", json_text(slice_of(item->source)));
        if (format == FORMAT_JSON)
            json_array_append(objects, item->object);
        else
            print_item(item->object, FORMAT_YAML);
    }
    if (format == FORMAT_JSON)
        print_value(objects, format);
    return 0;
}

static const struct flag convert_flags[] = {
    {"file", "FILE_OR_DIR", "Manifests in YAML or JSON; - for standard input", .letter = 'f',
     .repeats = true},
    {0},
};

const struct command convert_command = {
    .name = "convert",
    .summary = "Print Fission, Kubeless or Kubernetes manifests as Kaon's own",
    .details =
        "It needs no server. What is not honoured is named on standard error. Paths are as\n"
        "seen from the working folder, so save the result there. It holds the values of any\n"
        "secrets.",
    .example = "kaon convert -f app.yaml",
    .flags = {convert_flags, import_flags, format_flags, namespace_flags},
    .run = convert,
};
