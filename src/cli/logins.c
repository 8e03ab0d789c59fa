#include "cli/logins.h"

#include <libgen.h>

#include "base/fs.h"
#include "base/text.h"
#include "cli/data_folder.h"
#include "model/role.h"
#include "model/suggest.h"

/* NULL if there is no telling. The caller frees it. */
static char *file_path(void)
{
    const char *folder = environment_value("XDG_CONFIG_HOME"), *home = environment_value("HOME");
    if (!folder && !home)
        return NULL;
    return xasprintf("%s%s/kaon/servers.json", folder ?: home, folder ? "" : "/.config");
}

int logins_read(json_t **ret, struct error *err)
{
    AUTO_FREE char *path = file_path();
    AUTO_BUFFER struct buffer text = {0};
    int r =
        path && access(path, F_OK) == 0 ? fs_read_file(AT_FDCWD, path, MIB, &text, err) : -ENOENT;
    if (r == -ENOENT) {
        *ret = json_pack("{s{}}", "servers");
        return 0;
    }
    if (r < 0)
        return r;

    struct slice whole = buffer_slice(&text), mark = SLICE("\uFEFF");
    AUTO_JSON json_t *logins = NULL;
    if (json_parse(slice_skip(whole, slice_starts_with(whole, mark) * mark.length), &logins, err) <
        0)
        return error_wrap(err, -EINVAL, "%s", path);
    if (!json_is_object(json_at(logins, "servers")))
        return error_say(err, -EINVAL, "%s has no \"servers\"; remove it and log in again", path);
    *ret = take_ptr(&logins);
    return 0;
}

int logins_write(const json_t *logins, struct error *err)
{
    AUTO_FREE char *path = file_path();
    if (!path)
        return error_say(err, -ENOENT,
                         "there is nowhere to keep it: set $HOME or $XDG_CONFIG_HOME");
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_FREE char *text = json_dumps(logins, JSON_INDENT(2));
    int r = fs_make_folders(AT_FDCWD, dirname(copy), 0700, err);
    return r < 0 ? r : fs_replace_file(AT_FDCWD, path, 0600, slice_of(text), err);
}

static int refuse_name(const json_t *logins, const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    const char *kept;
    json_t *server;
    json_object_foreach(json_at(logins, "servers"), kept, server)
        if (!text_equal(kept, name))
            suggest_offer(&suggestion, kept);
    if (suggestion.best)
        return error_say(err, -ENOENT, "no server is kept as \"%s\"; did you mean \"%s\"?", name,
                         suggestion.best);
    return error_say(err, -ENOENT,
                     "no server is kept as \"%s\": \"kaon login\" lists them, and "
                     "\"kaon login URL\" adds one",
                     name);
}

int logins_find(const json_t *logins, const char *name, json_t **ret, struct error *err)
{
    json_t *server = json_object_get(json_at(logins, "servers"), name);
    if (!json_text_at(server, "url", NULL) || !json_text_at(server, "token", NULL))
        return refuse_name(logins, name, err);
    *ret = server;
    return 0;
}

static int choose_by_variables(const char *url, json_t **ret, struct error *err)
{
    const char *token = environment_value("KAON_TOKEN"), *ca = environment_value("KAON_CA_FILE");
    if (!token)
        return error_say(err, -EACCES,
                         "$KAON_URL is set but $KAON_TOKEN is not: the first token is in "
                         "the server's " DATA_ADMIN_TOKEN);
    *ret = json_pack("{so so so*}", "url", json_text(slice_of(url)), "token",
                     json_text(slice_of(token)), "caFile", ca ? json_text(slice_of(ca)) : NULL);
    return 0;
}

/* name is NULL for the current one. */
static int choose_kept(const char *name, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *logins = NULL;
    int r = text_equal(name, LOGIN_LOCAL) ? 0 : logins_read(&logins, err);
    name = name ?: json_text_at(logins, "current", LOGIN_LOCAL);
    if (r < 0 || text_equal(name, LOGIN_LOCAL))
        return r;

    json_t *server = NULL;
    r = logins_find(logins, name, &server, err);
    if (r < 0)
        return r;
    json_object_set_new(server, "name", json_string(name));
    *ret = json_incref(server);
    return 0;
}

int logins_choose(const struct arguments *arguments, json_t **ret, struct error *err)
{
    const char *flag = arguments_value(arguments, "server", NULL);
    const char *url = environment_value("KAON_URL"), *name = environment_value("KAON_SERVER");
    *ret = NULL;
    if (arguments_has(arguments, "data"))
        return flag ? usage_error(err, "give --data or --server, not both") : 0;
    if (flag)
        return choose_kept(flag, ret, err);
    if (url)
        return choose_by_variables(url, ret, err);
    return name || !environment_value("KAON_DATA") ? choose_kept(name, ret, err) : 0;
}
