#include "model/image.h"

#include <ctype.h>

#include "base/digest.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz" DIGITS
#define MIXED "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER

enum { DEFAULT_PORT = 8080, LONGEST_NAME = 255, LONGEST_TAG = 128 };

struct image image_read(const json_t *source)
{
    return (struct image){
        .reference = json_text_at(source, "image", NULL),
        .port = json_int_at(source, "port", DEFAULT_PORT),
        .command = json_at(source, "command"),
        .args = json_at(source, "args"),
    };
}

/* The tag and the digest each begin with their sign, or are empty. */
struct parts {
    struct slice name, last_segment, tag, digest;
};

static struct parts take_apart(const char *reference)
{
    const char *at = strchrnul(reference, '@');
    const char *slash = memrchr(reference, '/', (size_t)(at - reference));
    const char *last = slash ? slash + 1 : reference;
    const char *colon = last + strcspn(last, ":@");
    return (struct parts){
        .name = {reference, (size_t)(colon - reference)},
        .last_segment = {last, (size_t)(colon - last)},
        .tag = {colon, (size_t)(at - colon)},
        .digest = slice_of(at),
    };
}

struct slice image_short_name(const char *reference)
{
    return take_apart(reference).last_segment;
}

static bool is_made_of(struct slice text, const char *letters)
{
    for (size_t i = 0; i < text.length; i++)
        if (!strchr(letters, text.data[i]))
            return false;
    return text.length > 0;
}

static bool is_segment(struct slice text)
{
    return is_made_of(text, LOWER "._-") && isalnum((unsigned char)text.data[0]) &&
           isalnum((unsigned char)text.data[text.length - 1]);
}

static bool is_registry(struct slice text)
{
    const char *colon = memrchr(text.data, ':', text.length);
    bool has_port = colon && is_made_of(slice_skip(text, (size_t)(colon - text.data) + 1), DIGITS);
    struct slice host = {text.data, has_port ? (size_t)(colon - text.data) : text.length};
    if (host.length > 2 && host.data[0] == '[' && host.data[host.length - 1] == ']')
        return is_made_of((struct slice){host.data + 1, host.length - 2}, DIGITS "abcdefABCDEF:");
    return is_made_of(host, MIXED ".-") && isalnum((unsigned char)host.data[0]);
}

static bool is_name(struct parts parts)
{
    struct slice folders = {parts.name.data, parts.name.length - parts.last_segment.length};
    for (bool is_first = true; folders.length; is_first = false) {
        struct slice folder = slice_split(&folders, '/');
        if (!is_segment(folder) && !(is_first && is_registry(folder)))
            return false;
    }
    return is_segment(parts.last_segment) && parts.name.length <= LONGEST_NAME;
}

static bool is_tag(struct slice text)
{
    return is_made_of(text, MIXED "._-") && !strchr(".-", text.data[0]) &&
           text.length <= LONGEST_TAG;
}

int image_check_reference(const char *text, struct error *err)
{
    struct parts parts = take_apart(text);
    if (strstr(text, "://"))
        return error_say(err, -EINVAL, "must be an image's name and not a URL: drop its scheme");
    if (!is_name(parts))
        return error_say(err, -EINVAL,
                         "must be an image's name, in lower case, such as "
                         "registry.example.com/shop/bill:1.2");
    if (parts.tag.length && !is_tag(slice_skip(parts.tag, 1)))
        return error_say(err, -EINVAL,
                         "must have a tag of up to %d letters, digits, \"_\", \".\" and \"-\"",
                         LONGEST_TAG);
    if (parts.digest.length && !digest_is_valid(parts.digest.data + 1))
        return error_say(err, -EINVAL,
                         "must have " DIGEST_PREFIX " and 64 lower-case hex digits after its @");
    return 0;
}
