#include "base/clock.h"
#include "base/text.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"

static void add_keys(struct table *table, const char *purpose, const json_t *keys)
{
    for (size_t i = 0; i < json_array_size(keys); i++) {
        table_add(table, "%s", purpose);
        table_add_text(table, json_array_get(keys, i), "id");
        table_add(table, "%s", i == 0 ? "in use" : "accepted until the rotation is finished");
    }
}

static int ask_and_print(const struct arguments *arguments, const struct client_request *request,
                         struct error *err)
{
    static const char *const headings[] = {"KEY", "ID", "STATE", NULL};

    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *keys = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0)
        r = session_call(session, request, NULL, &keys, err);
    if (r == 0 && json_at(keys, "rewritten"))
        r = session_sync(session, err);
    if (r != 0)
        return r;

    if (format != FORMAT_TEXT) {
        print_value(keys, format);
        return 0;
    }
    if (json_at(keys, "rewritten"))
        note("Rewrote %s.", counted(json_int_at(keys, "rewritten", 0), "object").text);
    struct table table = {.headings = headings};
    add_keys(&table, "signing", json_at(keys, "items"));
    add_keys(&table, "secrets", json_at(keys, "secrets"));
    table_print(&table);
    return 0;
}

static int list_keys(const struct arguments *arguments, struct error *err)
{
    return ask_and_print(arguments, &(struct client_request){.path = "/v1/keys"}, err);
}

const struct command keys_list_command = {
    .name = "keys list",
    .summary = "List the keys that sign revisions and encrypt secrets",
    .example = "kaon keys list",
    .flags = {format_flags, session_flags},
    .run = list_keys,
};

static int rotate_keys(const struct arguments *arguments, struct error *err)
{
    const char *key = arguments_word(arguments, 0);
    if (key && choice_check("the key", "signing|secrets", key, err) < 0)
        return WRONG_USAGE;

    AUTO_FREE char *path = xasprintf("/v1/keys/rotate%s%s", key ? "?key=" : "", key ?: "");
    struct client_request request = {.method = "POST", .path = path, .timeout_ms = HOUR_MS};
    return ask_and_print(arguments, &request, err);
}

const struct command keys_rotate_command = {
    .name = "keys rotate",
    .operands = "[signing|secrets]",
    .most_words = 1,
    .summary = "Replace the signing and secrets keys, while functions serve",
    .details = "Signs every revision, or encrypts every secret, with a new key, then deletes the\n"
               "old one. If it is interrupted, nothing is lost: run it again.",
    .example = "kaon keys rotate secrets",
    .flags = {format_flags, session_flags},
    .run = rotate_keys,
};
