#include "builder/credentials.h"

#include "base/alloc.h"
#include "base/encoding.h"
#include "http/percent.h"
#include "model/patterns.h"

struct finder {
    credentials_found_fn *found;
    void *arg;
};

bool credentials_go_by(struct slice name)
{
    /* Bundler names a credential after its host: BUNDLE_GEMS__EXAMPLE__COM. */
    static const char *const telling[] = {
        "*token*", "*passw*", "*passphrase*", "*secret*", "*credential*", "*auth",
        "*key",    "*pass",   "*_pwd",        "*_pat",    "bundle_*__*",  NULL,
    };
    static const char *const harmless[] = {
        "*file", "*path", "*dir", "bundle_build__*", "bundle_local__*", "bundle_mirror__*", NULL,
    };
    AUTO_FREE char *text = xstrndup(name.data, name.length);
    return patterns_match_any_case(telling, text) && !patterns_match_any_case(harmless, text);
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* What stands before the first of these bytes. */
static struct slice up_to(struct slice text, const char *stops)
{
    size_t length = 0;
    while (length < text.length && !is_one_of(text.data[length], stops))
        length++;
    return (struct slice){text.data, length};
}

/* Moves *text past the first mark in it. False, with *text empty, if there is none. */
static bool skip_past(struct slice *text, const char *mark)
{
    const char *at = text->length ? memmem(text->data, text->length, mark, strlen(mark)) : NULL;
    *text = slice_skip(*text, at ? (size_t)(at - text->data) + strlen(mark) : text->length);
    return at;
}

static struct slice next_word(struct slice *rest)
{
    *rest = slice_trim(*rest);
    struct slice word = up_to(*rest, " \t");
    *rest = slice_skip(*rest, word.length);
    return word;
}

static struct slice unquote(struct slice text)
{
    text = slice_trim(text);
    if (text.length && is_one_of(text.data[0], "\"'"))
        return up_to(slice_skip(text, 1), (char[]){text.data[0], '\0'});
    return text;
}

static void report(const struct finder *finder, struct slice value)
{
    if (value.length && !slice_starts_with(value, SLICE("${")))
        finder->found(value, finder->arg);
}

/* A user with no password is a token. */
static void report_login(const struct finder *finder, struct slice login)
{
    struct slice password = login;
    struct slice user = slice_split(&password, ':');
    report(finder, password.length ? password : user);
}

/* As it is written, as it is meant, and as it goes into a header. */
static void report_url_login(const struct finder *finder, struct slice login)
{
    report_login(finder, login);
    AUTO_BUFFER struct buffer decoded = {0};
    if (percent_decode(login, &decoded) < 0 || !memchr(login.data, ':', login.length))
        return;
    report_login(finder, buffer_slice(&decoded));
    AUTO_FREE char *basic = base64_encode(buffer_slice(&decoded));
    report(finder, slice_of(basic));
}

static void find_in_urls(const struct finder *finder, struct slice text)
{
    while (skip_past(&text, "://")) {
        struct slice authority = up_to(text, "/ \t\r\n\"<");
        const char *at = authority.length ? memrchr(authority.data, '@', authority.length) : NULL;
        if (at)
            report_url_login(finder, (struct slice){text.data, (size_t)(at - text.data)});
    }
}

static void find_in_elements(const struct finder *finder, struct slice text)
{
    while (skip_past(&text, "<")) {
        struct slice name = up_to(text, "<> \t\r\n");
        if (slice_starts_with(text, SLICE("!--")))
            skip_past(&text, "-->");
        else if (!slice_starts_with(name, SLICE("/")) && credentials_go_by(name) &&
                 slice_starts_with(slice_skip(text, name.length), SLICE(">")))
            report(finder, slice_trim(up_to(slice_skip(text, name.length + 1), "<\r\n")));
    }
}

static void find_in_pair(const struct finder *finder, struct slice pair)
{
    struct slice name = up_to(pair, "=");
    const char *colon = name.length ? memmem(name.data, name.length, ": ", 2) : NULL;
    if (colon)
        name.length = (size_t)(colon - name.data);
    struct slice value = unquote(slice_skip(pair, name.length + 1));

    name = unquote(name);
    if (value.length && up_to(name, " \t").length == name.length && credentials_go_by(name)) {
        report(finder, value);
        report_login(finder, value);
    }
}

static void find_in_line(const struct finder *finder, struct slice line)
{
    struct slice rest = line;
    struct slice word = next_word(&rest);
    if (!word.length || is_one_of(word.data[0], "#;|<"))
        return;
    if (word.data[0] != '-')
        find_in_pair(finder, line);

    bool is_netrc = slice_equal(word, SLICE("machine")) || slice_equal(word, SLICE("default")) ||
                    slice_equal(word, SLICE("login")) || slice_equal(word, SLICE("password"));
    for (; word.length; word = next_word(&rest)) {
        if (is_netrc && slice_equal(word, SLICE("password")))
            report(finder, unquote(next_word(&rest)));
        else if (word.data[0] == '-')
            find_in_pair(finder, word); /* an option: -Dhttp.proxyPassword=... */
    }
}

void credentials_find(struct slice text, credentials_found_fn *found, void *arg)
{
    struct finder finder = {found, arg};
    find_in_urls(&finder, text);
    find_in_elements(&finder, text);
    while (text.length)
        find_in_line(&finder, up_to(slice_split(&text, '\n'), "\r"));
}
