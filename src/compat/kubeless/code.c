/* A Function's code, which its object holds or points to, and its dependencies. */
#include <ctype.h>

#include "base/digest.h"
#include "base/text.h"
#include "compat/kubeless/translate.h"

struct content_type {
    const char *origin; /* the field of a source's part that takes such content */
    bool is_archive, holds_deps;
};

static const struct language_files {
    const char *extension, *deps;
    bool is_compiled;
} languages[] = {
    {".py", "requirements.txt"},
    {".js", "package.json"},
    {".rb", "Gemfile"},
    {".go", "go.mod", .is_compiled = true},
};

bool kubeless_is_deps_file(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(languages); i++)
        if (text_equal(languages[i].deps, name))
            return true;
    return false;
}

static struct language_files files_of(const char *extension)
{
    for (size_t i = 0; i < ARRAY_LEN(languages); i++)
        if (text_equal(languages[i].extension, extension))
            return languages[i];
    return (struct language_files){extension, .is_compiled = true};
}

static struct content_type read_content_type(struct field *spec)
{
    struct content_type type = {.origin = "inline"};
    const char *text = field_text(spec, "function-content-type", "text");
    for (struct slice rest = slice_of(text); rest.length;) {
        struct slice word = slice_split(&rest, '+');
        if (slice_equal(word, SLICE("base64")))
            type.origin = "base64";
        else if (slice_equal(word, SLICE("url")))
            type.origin = "url";
        else if (slice_equal(word, SLICE("zip")) || slice_equal(word, SLICE("compressedtar")))
            type.is_archive = true;
        else if (slice_equal(word, SLICE("deps")))
            type.holds_deps = true;
        else if (!slice_equal(word, SLICE("text")))
            field_fault(spec, "function-content-type",
                        "must be text, base64 or url, perhaps with +zip or +compressedtar, and "
                        "then +deps");
    }
    return type;
}

/* A YAML block ends in a newline, and a folded one has spaces. The caller frees the result. */
static char *without_spaces(const char *text)
{
    AUTO_BUFFER struct buffer kept = {0};
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            buffer_append_byte(&kept, *text);
    return buffer_take(&kept);
}

static void read_checksum(struct field *spec, json_t *part)
{
    AUTO_FREE char *checksum = without_spaces(field_text(spec, "checksum", ""));
    for (char *letter = checksum; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (digest_is_valid(checksum))
        json_object_set_new(part, "checksum", json_string(checksum));
    else if (*checksum)
        field_fault(spec, "checksum", "must be " DIGEST_PREFIX " and 64 hex digits");
}

static json_t *content_part(struct field *spec, struct content_type type, const char *file)
{
    const char *content = field_text(spec, "function", "");
    AUTO_FREE char *dense = text_equal(type.origin, "inline") ? NULL : without_spaces(content);
    json_t *part =
        json_pack("{ss ss}", "name", type.is_archive ? "." : file, type.origin, dense ?: content);
    read_checksum(spec, part);
    if (type.is_archive)
        json_object_set_new(part, "unpack", json_true());
    return part;
}

/* Before modules, Go's dependencies were listed in TOML. */
static bool is_go_mod(const char *text)
{
    for (struct slice rest = slice_of(text); rest.length;)
        if (slice_starts_with(slice_trim(slice_split(&rest, '\n')), SLICE("module")))
            return true;
    return false;
}

/* The text to save as the language's file of dependencies, or NULL. */
static const char *read_deps(struct field *spec, struct content_type type, const char *file)
{
    const char *deps = field_text(spec, "deps", NULL);
    if (!deps)
        return NULL;
    if (type.holds_deps)
        field_decline(spec, "deps", "with +deps, the archive's own file is used");
    else if (!file)
        field_decline(spec, "deps", "this runtime's file of dependencies is not known");
    else if (text_equal(file, "go.mod") && !is_go_mod(deps))
        field_decline(spec, "deps", "it is no go.mod, so imports get their latest versions");
    else
        return deps;
    return NULL;
}

/* What is stored of an object lacks its code, and may be given again with other settings. */
static void keep_stored_code(struct field *spec, const char *handler, struct draft *function)
{
    const json_t *stored = field_owner(spec)->stored;
    AUTO_JSON json_t *before = import_original(stored);
    const char *old_handler = json_text_at(before, "spec.handler", "");
    const char *old_deps = json_text_at(before, "spec.deps", "");
    field_text(spec, "checksum", NULL);

    if (!json_at(stored, "spec.source.digest"))
        field_required(spec, "function");
    else if (!slice_equal(kubeless_module(handler), kubeless_module(old_handler)) ||
             !text_equal(field_text(spec, "deps", ""), old_deps))
        field_fault(spec, "function", "is required, since the handler's module or deps changed");
    draft_set_text(function, "spec.source.digest", json_text_at(stored, "spec.source.digest", NULL),
                   NULL);
}

void kubeless_read_code(struct field *spec, const char *handler, const char *extension,
                        struct draft *function)
{
    struct language_files files = files_of(extension);
    struct content_type type = read_content_type(spec);
    const char *deps = read_deps(spec, type, files.deps);

    /* An archive may bring its libraries along, beside a file that lists them. */
    if (type.is_archive && !type.holds_deps && !deps && !files.is_compiled)
        draft_set(function, "spec.build.skip", json_true(), NULL);

    if (!field_has(spec, "function")) {
        keep_stored_code(spec, handler, function);
        return;
    }
    struct slice module = kubeless_module(handler);
    AUTO_FREE char *file = xasprintf("%.*s%s", SLICE_ARGS(module), extension);
    json_t *parts = json_pack("[o]", content_part(spec, type, file));
    if (deps)
        json_array_append_new(parts, json_pack("{ss ss}", "name", files.deps, "inline", deps));
    draft_set(function, "spec.source.parts", parts, field_at(spec, "function"));
    field_withhold(spec, "function");
}
