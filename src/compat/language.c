#include "compat/language.h"

#include <ctype.h>

#include "base/text.h"
#include "model/image.h"

#define DIGITS "0123456789"

/* The words by which other platforms know what our built-in runtimes run. */
static const struct word {
    const char *text;
    struct language language;
} words[] = {
    {"python", {"python", ".py"}}, {"nodejs", {"node", ".js"}}, {"node", {"node", ".js"}},
    {"go", {"go", ".go"}},         {"golang", {"go", ".go"}},   {"ruby", {"ruby", ".rb"}},
    {"binary", {"exec", ".sh"}},
};

static const struct word *find_word(struct slice name)
{
    while (name.length) {
        struct slice letters = {name.data, 0};
        while (letters.length < name.length && isalpha((unsigned char)name.data[letters.length]))
            letters.length++;
        for (size_t i = 0; i < ARRAY_LEN(words); i++)
            if (slice_equal_nocase(letters, slice_of(words[i].text)))
                return &words[i];
        name = slice_skip(name, letters.length + 1);
    }
    return NULL;
}

/* An image's tag is no part of its name: it is the image's own version, not the language's. */
static struct slice find_version(const char *name)
{
    const char *start = name + strcspn(name, DIGITS);
    return (struct slice){start, strspn(start, DIGITS ".")};
}

const char *language_override(struct field *hint, const char *alias)
{
    const struct import_options *options = field_owner(hint)->options;
    const char *text = field_text(hint, "", "");
    AUTO_FREE char *short_name = xasprintf("%.*s", SLICE_ARGS(image_short_name(text)));
    const char *end = strstr(strrchr(text, '/') ?: text, short_name) ?: text;
    AUTO_FREE char *untagged = xasprintf("%.*s%s", (int)(end - text), text, short_name);
    const char *names[] = {alias, text, untagged, short_name};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (names[i] && json_object_get(options->runtime_of, names[i]))
            return json_string_value(json_object_get(options->runtime_of, names[i]));
    return NULL;
}

struct language language_of_runtime(const struct foreign *from, const char *runtime)
{
    const json_t *extensions =
        json_at(json_object_get(from->options->runtimes, runtime), "spec.extensions");
    if (extensions)
        return (struct language){runtime, json_string_value(json_array_get(extensions, 0))};
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (slice_starts_with(slice_of(runtime), slice_of(words[i].language.runtime)))
            return (struct language){runtime, words[i].language.extension};
    return (struct language){runtime, ""};
}

/* A Runtime that was added for that very version, such as python313; or NULL. */
static const char *find_exact(const struct import_options *options, const char *runtime,
                              struct slice version, const char *style)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_append(&name, slice_of(runtime));
    while (version.length)
        buffer_append(&name, slice_split(&version, '.'));
    const json_t *exact = json_object_get(options->runtimes, buffer_string(&name));

    size_t i;
    json_t *offered;
    json_array_foreach(json_at(exact, "spec.styles"), i, offered)
        if (text_equal(json_string_value(offered), style))
            return json_text_at(exact, "metadata.name", NULL);
    return NULL;
}

struct language language_guess(struct field *hint, const char *alias, const char *style)
{
    const struct import_options *options = field_owner(hint)->options;
    const char *text = field_text(hint, "", "");
    AUTO_FREE char *name = xasprintf("%.*s", SLICE_ARGS(image_short_name(text)));
    const char *override = language_override(hint, alias);
    if (override)
        return language_of_runtime(field_owner(hint), override);

    const struct word *word = find_word(slice_of(name));
    if (!word)
        return (struct language){NULL, ""};
    struct slice version = find_version(name);
    if (!version.length)
        return word->language;

    const char *exact = find_exact(options, word->language.runtime, version, style);
    if (exact)
        return language_of_runtime(field_owner(hint), exact);
    field_notice(hint, "", "%s runs on the runtime %s, in the version that is installed", text,
                 word->language.runtime);
    return word->language;
}

struct language language_find(struct field *hint, const char *alias, const char *style)
{
    const char *text = field_required(hint, "");
    struct language language = language_guess(hint, alias, style);
    if (text && !language.runtime)
        field_fault(hint, "",
                    "no runtime with the style %s is known for \"%s\"; name one with "
                    "--runtime-for %s=RUNTIME",
                    style, text, alias ? alias : text);
    return language;
}
