#include "builder/inheritance.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "base/fs.h"
#include "base/text.h"
#include "model/patterns.h"

/* In either case. */
static const char *const always[] = {
    "http_proxy",     "https_proxy",        "ftp_proxy",           "all_proxy",
    "no_proxy",       "SSL_CERT_FILE",      "SSL_CERT_DIR",        "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", NULL,
};

/* Whatever a Runtime's patterns say. */
static const char *const never[] = {"KAON_*", "PATH", "HOME", "TMPDIR", "PWD", NULL};

/* The lines of a settings file that name more of the machine's files. */
static const char *const naming_lines[] = {"*cert*[=:]*",       "*cafile*=*", "*cainfo*=*",
                                           "*find[-_]links*=*", "*file:///*", NULL};

struct gathering {
    struct inheritance result;
    struct secrecy *secrecy;
};

static bool is_inherited(const json_t *patterns, const char *name)
{
    return (patterns_match_any_case(always, name) || patterns_match(patterns, name)) &&
           !patterns_match_any_case(never, name);
}

static void add_named_paths(struct gathering *gathering, const char *text);

static void read_settings(struct gathering *gathering, const char *path)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    if (fs_read_file(AT_FDCWD, path, INHERITANCE_LARGEST_FILE, &bytes, &ignored) < 0 ||
        charset_decode_file(buffer_slice(&bytes), &text) < 0)
        return;

    AUTO_FREE char *origin = xasprintf("the server's %s", path);
    secrecy_add_setting(gathering->secrecy, origin, NULL, buffer_slice(&text));
    for (struct slice rest = buffer_slice(&text); rest.length;) {
        struct slice line = slice_trim(slice_split(&rest, '\n'));
        AUTO_FREE char *copy = xstrndup(line.data, line.length);
        if (!strchr("#;", copy[0]) && patterns_match_any_case(naming_lines, copy))
            add_named_paths(gathering, copy);
    }
}

/* False if there is no such file or folder. */
static bool add_path(struct gathering *gathering, const char *path)
{
    struct stat status;
    if (path[0] != '/' || stat(path, &status) < 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;

    json_t *paths = gathering->result.paths;
    for (size_t i = 0; i < json_array_size(paths); i++)
        if (text_equal(path, json_string_value(json_array_get(paths, i))))
            return true;
    if (json_array_append_new(paths, json_string(path)) == 0 && S_ISREG(status.st_mode))
        read_settings(gathering, path);
    return true;
}

/* A path may be the whole text, spaces and all, or one of a list, or an option's value. */
static void add_named_paths(struct gathering *gathering, const char *text)
{
    if (add_path(gathering, text))
        return;
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (char *word; (word = strsep(&rest, " \t\r\"'<>,:="));) {
        if (slice_starts_with(slice_of(word), SLICE("///")))
            add_path(gathering, word + 2); /* of a file URL */
        else if (!slice_starts_with(slice_of(word), SLICE("//")))
            add_path(gathering, word);
    }
}

static void add_variable(struct gathering *gathering, const char *name, const char *value)
{
    if (json_object_set_new(gathering->result.variables, name, json_string(value)) < 0)
        return;
    AUTO_FREE char *origin = xasprintf("the server's variable %s", name);
    secrecy_add_setting(gathering->secrecy, origin, name, slice_of(value));
    add_named_paths(gathering, value);
}

static void add_home_file(struct gathering *gathering, const char *name, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !strstr(name, "../") &&
        json_object_set_new(gathering->result.home_files, name, json_string(path)) == 0)
        read_settings(gathering, path);
}

static void add_files(struct gathering *gathering, const char *pattern)
{
    const char *home = getenv("HOME");
    bool is_at_home = slice_starts_with(slice_of(pattern), SLICE("~/"));
    if (is_at_home && !home)
        return;

    AUTO_FREE char *absolute = is_at_home ? xasprintf("%s%s", home, pattern + 1) : xstrdup(pattern);
    glob_t found = {0};
    glob(absolute, GLOB_NOCHECK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!is_at_home)
            add_path(gathering, path);
        else if (fs_path_within(path, home))
            add_home_file(gathering, path + strlen(home) + 1, path);
    }
    globfree(&found);
}

struct inheritance inheritance_gather(const json_t *rules, struct secrecy *secrecy)
{
    struct gathering gathering = {{json_object(), json_object(), json_array()}, secrecy};
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchrnul(*entry, '=');
        AUTO_FREE char *name = xstrndup(*entry, (size_t)(equals - *entry));
        if (*equals && is_inherited(json_at(rules, "variables"), name))
            add_variable(&gathering, name, equals + 1);
    }
    const json_t *files = json_at(rules, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_files(&gathering, json_string_value(json_array_get(files, i)));
    return gathering.result;
}

void inheritance_release(struct inheritance *inheritance)
{
    json_decref(take_ptr(&inheritance->variables));
    json_decref(take_ptr(&inheritance->home_files));
    json_decref(take_ptr(&inheritance->paths));
}
