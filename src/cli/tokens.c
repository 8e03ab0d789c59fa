/* `kaon token create|list|revoke`. */
#include "cli/absence.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"
#include "model/identity.h"

static const struct flag everywhere_flags[] = {
    {"all-namespaces", .help = "A token for all namespaces and the server itself", .letter = 'A'},
    {0},
};

static int open_for_token(const struct arguments *arguments, struct session **ret,
                          struct error *err)
{
    if (arguments_has(arguments, "all-namespaces") && arguments_has(arguments, "namespace"))
        return usage_error(err, "give --namespace or --all-namespaces, not both");
    return session_open_named(arguments, ret, err);
}

/* name is NULL for the collection. The caller frees it. */
static char *token_path(const struct session *session, const struct arguments *arguments,
                        const char *name)
{
    if (arguments_has(arguments, "all-namespaces"))
        return xasprintf("/v1/tokens%s%s", name ? "/" : "", name ?: "");
    return session_path(session, "tokens", name, "");
}

static void announce(const json_t *token)
{
    const char *namespace = json_text_at(token, "namespace", NULL);
    const char *expires = json_text_at(token, "expires", NULL);
    note("Token %s may %s in %s%s, %s%.10s. It is shown only this once.",
         json_text_at(token, "name", ""),
         actor_find(json_text_at(token, "role", ""), BY_ADMIN) ? "do anything"
                                                               : json_text_at(token, "role", ""),
         namespace ? "namespace " : "all namespaces", namespace ?: "",
         expires ? "until " : "for ever", expires ?: "");
    print("%s", json_text_at(token, "token", ""));
}

static int create_token(const struct arguments *arguments, struct error *err)
{
    const char *role = arguments_value(arguments, "role", "");
    if (!*role)
        return usage_error(err, "--role must be view, invoke, deploy or admin");
    if (choice_check_flag(arguments, "role", err) < 0)
        return WRONG_USAGE;
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = open_for_token(arguments, &session, err);
    if (r != 0)
        return r;

    const char *life = arguments_value(arguments, "expires", NULL);
    AUTO_JSON json_t *order = json_pack("{ss ss so*}", "name", arguments->words[0], "role", role,
                                        "expiresIn", life ? json_text(slice_of(life)) : NULL);
    AUTO_FREE char *path = token_path(session, arguments, NULL);
    struct client_request request = {.method = "POST", .path = path, .json = order};
    AUTO_JSON json_t *token = NULL;
    r = session_call(session, &request, NULL, &token, err);
    if (r < 0)
        return r;

    /* Whatever becomes of the sync, there is no other chance to see it. */
    r = session_sync(session, err);
    if (format == FORMAT_TEXT)
        announce(token);
    else
        print_value(token, format);
    return r;
}

const struct command token_create_command = {
    .name = "token create",
    .operands = "NAME",
    .least_words = 1,
    .most_words = 1,
    .summary = "Make a token for one namespace, or for all",
    .details = "  view    reads objects, logs and dead letters, but no secret's values\n"
               "          and no code\n"
               "  invoke  calls functions, publishes events and reads results; no more\n"
               "  deploy  does both, and changes functions, triggers, secrets, configs\n"
               "  admin   also manages tokens and reads the audit log; for all\n"
               "          namespaces, it also changes runtimes and makes backups",
    .example = "kaon token create ci --role deploy -n shop --expires 30d",
    .flags = {(const struct flag[]){
                  {"role", "view|invoke|deploy|admin", "What it may do"},
                  {"expires", "DURATION", "How long it lasts, or never (90d)"},
                  {0},
              },
              everywhere_flags, format_flags, session_flags},
    .run = create_token,
};

static void print_tokens(const json_t *tokens)
{
    static const char *const headings[] = {"NAME", "NAMESPACE",  "ROLE", "EXPIRES",
                                           "AGE",  "CREATED BY", NULL};
    struct table table = {.headings = headings};
    size_t i;
    json_t *token;
    json_array_foreach(tokens, i, token) {
        const char *expires = json_text_at(token, "expires", "never");
        table_add_text(&table, token, "name");
        table_add(&table, "%s", json_text_at(token, "namespace", "(all)"));
        table_add_text(&table, token, "role");
        table_add(&table, "%.10s", json_bool_at(token, "expired", false) ? "expired" : expires);
        table_add_age(&table, json_text_at(token, "created", NULL));
        table_add_text(&table, token, "createdBy");
    }
    table_print(&table);
}

static int list_tokens(const struct arguments *arguments, struct error *err)
{
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = arguments_has(arguments, "namespace")
                               ? session_path(session, "tokens", NULL, "")
                               : xstrdup("/v1/tokens");
    AUTO_JSON json_t *list = NULL;
    r = session_call(session, &(struct client_request){.path = path}, NULL, &list, err);
    if (r < 0)
        return r;
    if (format != FORMAT_TEXT)
        print_value(list, format);
    else if (json_array_size(json_at(list, "items")))
        print_tokens(json_at(list, "items"));
    else
        note("There are no tokens: make one with \"kaon token create\".");
    return 0;
}

const struct command token_list_command = {
    .name = "token list",
    .summary = "List the tokens",
    .details = "Without -n, those of every namespace that your own token is for.",
    .example = "kaon token list",
    .flags = {format_flags, session_flags},
    .run = list_tokens,
};

static int revoke_token(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = open_for_token(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = token_path(session, arguments, arguments->words[0]);
    struct client_request request = {.method = "DELETE", .path = path};
    r = session_call(session, &request, NULL, NULL, err);
    if (r == -ENOENT)
        error_advise(err, "\"kaon token list\" shows each one's name and namespace");
    if (r < 0)
        return r;
    print("Token %s revoked", arguments->words[0]);

    /* A token that has revoked itself can ask for nothing more. */
    r = session_sync(session, err);
    return r == -EACCES ? 0 : r;
}

const struct command token_revoke_command = {
    .name = "token revoke",
    .operands = "TOKEN",
    .least_words = 1,
    .most_words = 1,
    .summary = "Revoke a token, by its name",
    .details =
        "It returns once every router refuses the token. Its watches and followed logs end.\n"
        "Tokens that were made with it stay.",
    .example = "kaon token revoke ci -n shop",
    .flags = {everywhere_flags, session_flags},
    .run = revoke_token,
};
