#include "builder/secrecy.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/encoding.h"
#include "builder/credentials.h"
#include "bundle/bundle.h"
#include "http/percent.h"

enum {
    SHORTEST_MASKED = 4,
    LONGEST_MASKED = 1024, /* a longer line is masked in parts */
    SHORTEST_CREDENTIAL = 8,
    SHORTEST_CREDENTIAL_OF_LETTERS = 10, /* "password" and "changeme" are in many a library */
    SHORTEST_OTHER_VALUE = 12,
};

static struct slice key_of(const struct map_entry *entry)
{
    return (struct slice){entry->key, entry->key_length};
}

static struct slice trim_space(struct slice text)
{
    while (text.length && isspace((unsigned char)text.data[0]))
        text = slice_skip(text, 1);
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

static bool is_all_letters(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isalpha((unsigned char)text.data[i]))
            return false;
    return true;
}

/* Gathering */

static void mask_line(struct secrecy *secrecy, struct slice line)
{
    if (line.length < SHORTEST_MASKED || slice_equal_nocase(line, SLICE("true")) ||
        slice_equal_nocase(line, SLICE("false")))
        return;
    size_t length = MIN(line.length, (size_t)LONGEST_MASKED);
    for (size_t at = 0; at < line.length; at += length) {
        struct slice part = {line.data + MIN(at, line.length - length), length};
        map_put(&secrecy->masked, part, secrecy);
    }
}

static void mask_value(struct secrecy *secrecy, struct slice value)
{
    for (struct slice rest = value; rest.length;)
        mask_line(secrecy, trim_space(slice_split(&rest, '\n')));
    if (value.length < SHORTEST_CREDENTIAL || value.length > LONGEST_MASKED)
        return;

    /* Tools print what they send. */
    AUTO_BUFFER struct buffer escaped = {0};
    percent_encode(value, &escaped);
    mask_line(secrecy, buffer_slice(&escaped));
    AUTO_FREE char *encoded = base64_encode(value);
    mask_line(secrecy, slice_of(encoded));
}

static void forbid(struct secrecy *secrecy, const char *origin, struct slice value)
{
    if (!map_get(&secrecy->forbidden, value))
        map_put(&secrecy->forbidden, value, xstrdup(origin));
}

struct addition {
    struct secrecy *secrecy;
    const char *origin;
};

static void add_credential(struct slice value, void *arg)
{
    const struct addition *addition = arg;
    mask_value(addition->secrecy, value);
    size_t shortest = is_all_letters(value) ? SHORTEST_CREDENTIAL_OF_LETTERS : SHORTEST_CREDENTIAL;
    if (value.length >= shortest)
        forbid(addition->secrecy, addition->origin, value);
}

void secrecy_add_setting(struct secrecy *secrecy, const char *origin, const char *name,
                         struct slice text)
{
    struct addition addition = {secrecy, origin};
    if (name && credentials_go_by(slice_of(name))) {
        struct slice value = trim_space(text);
        add_credential(value, &addition);
        /* It may be USER:PASSWORD. */
        if (slice_split(&value, ':').length && !memchr(text.data, '\n', text.length))
            mask_line(secrecy, value);
    }
    credentials_find(text, add_credential, &addition);
}

/* A secret often carries, beside its token, where and as whom to use it. Lock files and the like
 * repeat that. */
static bool is_address(const char *key, struct slice value)
{
    static const char *const names[] = {"*host*",   "*user*", "*name", "*mail", "*region",
                                        "*domain*", "*proxy", "*path", "*dir",  "*version",
                                        "*private", "*scope", "*cert*"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (fnmatch(names[i], key, FNM_CASEFOLD) == 0)
            return true;
    slice_split(&value, ':');
    return slice_starts_with(value, SLICE("//"));
}

void secrecy_add_secret(struct secrecy *secrecy, const char *origin, const char *key,
                        struct slice value)
{
    secrecy_add_setting(secrecy, origin, key, value);
    value = trim_space(value);
    mask_value(secrecy, value);
    if (value.length >= SHORTEST_OTHER_VALUE && !is_address(key, value))
        forbid(secrecy, origin, value);
}

void secrecy_release(struct secrecy *secrecy)
{
    MAP_FOR_EACH(entry, &secrecy->forbidden)
        free(entry->value);
    map_release(&secrecy->forbidden);
    map_release(&secrecy->masked);
}

/* Masking */

/* The first offset, from start on, at which text has value; or text's length. */
static size_t find(struct slice text, size_t start, struct slice value)
{
    struct slice rest = slice_skip(text, start);
    const char *at = rest.length ? memmem(rest.data, rest.length, value.data, value.length) : NULL;
    return at ? (size_t)(at - text.data) : text.length;
}

void secrecy_mask(const struct secrecy *secrecy, struct slice text, struct buffer *out)
{
    /* Values may overlap, so all are found before any is replaced. */
    AUTO_FREE bool *is_hidden = xcalloc(text.length + 1, sizeof *is_hidden);
    MAP_FOR_EACH(entry, &secrecy->masked) {
        struct slice value = key_of(entry);
        for (size_t at = find(text, 0, value); at < text.length; at = find(text, at + 1, value))
            memset(is_hidden + at, true, value.length);
    }
    for (size_t i = 0; i < text.length; i++) {
        if (!is_hidden[i])
            buffer_append_byte(out, text.data[i]);
        else if (i == 0 || !is_hidden[i - 1])
            buffer_append(out, SLICE("***"));
    }
}

/* Whether a value that starts before end reaches past it, or might once more text has come. If so,
 * moves end back to that start. */
static bool retreat(const struct secrecy *secrecy, struct slice text, size_t *end)
{
    MAP_FOR_EACH(entry, &secrecy->masked) {
        for (size_t start = *end - MIN(*end, entry->key_length - 1); start < *end; start++) {
            if (memcmp(text.data + start, entry->key,
                       MIN(entry->key_length, text.length - start)) == 0) {
                *end = start;
                return true;
            }
        }
    }
    return false;
}

size_t secrecy_settled_length(const struct secrecy *secrecy, struct slice text)
{
    size_t end = text.length;
    while (retreat(secrecy, text, &end))
        continue;
    return end;
}

/* Searching */

struct search {
    const struct secrecy *secrecy;
    size_t longest;
    char *path;
    struct buffer window; /* the end of what has been searched, then the piece in hand */
    const char *origin;   /* of what was found */
};

static void search_in(struct search *search, struct slice text)
{
    MAP_FOR_EACH(entry, &search->secrecy->forbidden)
        if (find(text, 0, key_of(entry)) < text.length)
            search->origin = entry->value;
}

static bool on_entry(const struct bundle_entry *entry, void *arg)
{
    struct search *search = arg;
    if (search->origin)
        return false;
    replace_string(&search->path, entry->path);
    search->window.length = 0;
    search_in(search, slice_of(entry->path));
    search_in(search, slice_of(entry->target ? entry->target : ""));
    return true;
}

static int on_piece(struct slice piece, void *arg, struct error *err)
{
    (void)err;
    struct search *search = arg;
    struct buffer *window = &search->window;
    buffer_append(window, piece);
    search_in(search, buffer_slice(window));
    buffer_consume(window, window->length - MIN(window->length, search->longest));
    return 0;
}

int secrecy_check_bundle(const struct secrecy *secrecy, int bundle, struct error *err)
{
    static const struct bundle_visitor visitor = {on_entry, on_piece};
    struct search search = {.secrecy = secrecy};
    MAP_FOR_EACH(entry, &secrecy->forbidden)
        search.longest = MAX(search.longest, entry->key_length);

    int r = search.longest ? bundle_visit(bundle, &visitor, &search, err) : 0;
    if (r == 0 && search.origin)
        r = error_say(err, -EPERM, "%.500s holds a value from %s, which must not be deployed",
                      search.path, search.origin);
    buffer_release(&search.window);
    free(search.path);
    return r;
}
