#include "exec/style_fission.h"

#include <ctype.h>

#include "base/fs.h"
#include "base/text.h"
#include "native/control.h"
#include "native/fission_headers.h"
#include "native/opening.h"
#include "native/script.h"

#define DIVERSION "fission-router.so"

static char *find_entry(const char *entrypoint)
{
    AUTO_JSON json_t *files = command_list_files("");
    const char *first = json_string_value(json_array_get(files, 0));
    if (json_array_size(files) == 1 && command_is_file(first))
        return xstrdup(first);
    if (!*entrypoint)
        return command_find_entry(command_usual_stems);

    const char *path = entrypoint + strspn(entrypoint, "/");
    if (!command_is_file(path))
        control_fail("the entry point %s is not a file of the function, which has %s", entrypoint,
                     command_describe_files(files));
    return xstrdup(path);
}

static bool is_for_a_shell(const struct opening *opening)
{
    if (opening->is_compiled)
        return false;
    if (!opening->shebang[0])
        return !opening->language || text_equal(opening->language->interpreter, "bash");

    struct slice words = slice_of(opening->shebang);
    struct slice program = slice_split(&words, ' ');
    AUTO_FREE char *path = xstrndup(program.data, program.length);
    const char *name = text_equal(basename(path), "env") ? words.data : basename(path);
    return text_equal(name, "sh") || text_equal(name, "ash") || text_equal(name, "bash");
}

/* Code that was not built may have come without execute bits, and is read-only. */
static char *copy_as_program(const char *path)
{
    char *copy = xasprintf("%s/.program", fs_temporary_folder());
    AUTO_CLOSE int source = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int target = open(copy, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    int r = source < 0 || target < 0 ? -errno : fs_copy(source, target);
    if (r < 0)
        control_fail("%s lacks its execute bit, and a copy cannot be made: %s", path, strerror(-r));
    return copy;
}

/* Fission gives every script to BusyBox's shell, whatever options its #! line has. Bash stands in
 * for that: dash knows less of the syntax, and drops variables that have hyphens in their names. */
static struct command command_of_entry(const char *entry)
{
    struct opening opening = opening_read(entry);
    json_t *words = json_array();
    if (is_for_a_shell(&opening)) {
        AUTO_FREE char *bash = script_find_program("bash");
        AUTO_FREE char *path = realpath(entry, NULL);
        json_array_append_new(words, json_string_nocheck(bash ?: "/bin/sh"));
        json_array_append_new(words, json_string_nocheck(path));
        return command_of_words(entry, words);
    }
    AUTO_FREE char *copy =
        opening.is_compiled && access(entry, X_OK) < 0 ? copy_as_program(entry) : NULL;
    struct error err;
    if (script_append_command(copy ?: entry, words, &err) < 0)
        control_fail("%s", err.message);
    return command_of_words(entry, words);
}

struct command fission_prepare(const json_t *load)
{
    AUTO_FREE char *folder = command_runtime_folder();
    AUTO_FREE char *diversion = xasprintf("%s/" DIVERSION, folder);
    command_append_to_variable("LD_PRELOAD", diversion);
    command_append_to_variable("PATH", json_text_at(load, "root", "."));

    AUTO_FREE char *entry = find_entry(json_text_at(load, "handler", ""));
    return command_of_entry(entry);
}

/* Hyphens stay, and the first value of a name wins. */
static void describe_header(json_t *variables, const struct kaon_field *header)
{
    /* As HTTP_PROXY, the first would send the program's own requests wherever a caller likes. */
    if (slice_starts_with(slice_of(header->name), SLICE("proxy")) ||
        event_is_own_header(header->name) || text_equal(header->name, "transfer-encoding") ||
        text_equal(header->name, "host"))
        return;
    AUTO_FREE char *name = xasprintf("HTTP_%s", header->name);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    if (!json_object_get(variables, name))
        json_object_set_new_nocheck(variables, name, json_string_nocheck(header->value));
}

void fission_describe_request(json_t *variables, struct arena *arena, const json_t *load,
                              const struct kaon_event *event)
{
    json_object_set_new(variables, "REQUEST_METHOD", json_string_nocheck(event->method));
    json_object_set_new(variables, "REQUEST_URI", json_string_nocheck(event_target(arena, event)));
    json_object_set_new(variables, "CONTENT_LENGTH", json_sprintf("%zu", event->body_size));
    struct kaon_fields headers = fission_headers(arena, load, event);
    for (size_t i = 0; i < headers.count; i++)
        describe_header(variables, &headers.items[i]);
}

const char *fission_recognize_output(struct slice output)
{
    static const char html[] = "text/html; charset=utf-8";
    static const struct {
        const char *start, *type;
    } signs[] = {
        {"<!doctype html", html},
        {"<html", html},
        {"<head>", html},
        {"<body", html},
        {"<h1", html},
        {"<div", html},
        {"<p>", html},
        {"<table", html},
        {"<?xml", "text/xml; charset=utf-8"},
        {"%PDF-", "application/pdf"},
        {"\x89PNG", "image/png"},
        {"\xff\xd8\xff", "image/jpeg"},
        {"GIF87a", "image/gif"},
        {"GIF89a", "image/gif"},
    };
    while (output.length && isspace((unsigned char)output.data[0]))
        output = slice_skip(output, 1);
    for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
        struct slice start = slice_of(signs[i].start);
        if (slice_equal_nocase((struct slice){output.data, MIN(output.length, start.length)},
                               start))
            return signs[i].type;
    }
    return NULL;
}
