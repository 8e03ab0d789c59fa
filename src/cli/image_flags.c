#include "cli/image_flags.h"

#include "base/text.h"
#include "cli/function_flags.h"
#include "cli/write.h"

const struct flag image_flags[] = {
    {"image", "REF", "In place of PATH: an image that serves HTTP", "spec.source.image"},
    {"port", "N", "The port that the image listens on (8080)", "spec.source.port"},
    {"command", "WORD", "Replace its entrypoint, one word each time", "spec.source.command",
     .repeats = true},
    {"arg", "WORD", "Replace its arguments, one word each time", "spec.source.args",
     .repeats = true},
    {0},
};

const struct flag *image_flag_for(const char *name_or_field)
{
    for (const struct flag *flag = image_flags; flag->name; flag++)
        if (text_equal(name_or_field, flag->name) ||
            slice_starts_with(slice_of(name_or_field), slice_of(flag->field)))
            return flag;
    return NULL;
}

/* NULL if the flag was not given. Unlike other lists, these are not added to. */
static json_t *value_of(const struct arguments *arguments, const struct flag *flag)
{
    if (!arguments_has(arguments, flag->name))
        return arguments_unset(arguments, flag->name) ? json_null() : NULL;
    if (!flag->repeats)
        return json_text(slice_of(arguments_value(arguments, flag->name, "")));

    json_t *words = json_array();
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (arguments->flags[i].flag == flag)
            json_array_append_new(words, json_text(slice_of(arguments->flags[i].value)));
    return words;
}

static void drop_unless_named(json_t *patch, const char *field)
{
    if (!json_at(patch, field))
        patch_set(patch, field, json_null());
}

int image_flags_apply(const struct arguments *arguments, bool has_path, const json_t *existing,
                      json_t *patch, struct error *err)
{
    static const char *const of_code[] = {"spec.source.digest", "spec.handler", "spec.style",
                                          "spec.build"};
    bool was_image = json_at(existing, "spec.source.image") != NULL;
    bool is_image = !has_path && (was_image || arguments_has(arguments, "image"));

    for (const struct flag *flag = image_flags; flag->name; flag++) {
        if (!is_image && arguments_has(arguments, flag->name))
            return usage_error(err, "--%s %s", flag->name,
                               has_path ? "does not go with a PATH" : "needs --image");
        json_t *value = is_image ? value_of(arguments, flag) : NULL;
        if (value)
            patch_set(patch, flag->field, value);
    }

    if (existing && is_image != was_image)
        drop_unless_named(patch, "spec.runtime");
    for (size_t i = 0; existing && is_image && !was_image && i < ARRAY_LEN(of_code); i++)
        drop_unless_named(patch, of_code[i]);
    return 0;
}
