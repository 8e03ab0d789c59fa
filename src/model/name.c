#include "model/name.h"

#include <ctype.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LONGEST_KEY = 253, LONGEST_TOPIC = 200 };

static bool is_made_of(const char *text, const char *alphabet, size_t longest)
{
    size_t length = strspn(text, alphabet);
    return length > 0 && length <= longest && text[length] == '\0';
}

int name_check(const char *text, struct error *err)
{
    if (is_made_of(text, LOWER DIGITS "-_", NAME_LONGEST) && text[0] != '-')
        return 0;
    return error_say(err, -EINVAL,
                     "\"%.80s\" is not a valid name: use up to %d lower-case letters, digits, "
                     "- and _, and do not start with -",
                     text, NAME_LONGEST);
}

int name_check_target(const char *text, struct error *err)
{
    const char *at = strchrnul(text, '@');
    int64_t number;
    if (*at && (at[1] == '0' || text_parse_number(slice_of(at + 1), &number) < 0))
        return error_say(err, -EINVAL,
                         "\"%.80s\" does not end in a revision number, as bill@3 does", text);

    AUTO_FREE char *name = xstrndup(text, (size_t)(at - text));
    return name_check(name, err);
}

int name_check_topic(const char *text, struct error *err)
{
    /* A topic is a segment of a URL's path, where these two would not survive. */
    bool is_dots = text_equal(text, ".") || text_equal(text, "..");
    if (is_made_of(text, LETTERS DIGITS "-_.", LONGEST_TOPIC) && !is_dots)
        return 0;
    return error_say(err, -EINVAL,
                     "\"%.80s\" is not a valid topic: use up to %d letters, digits, -, _ and .",
                     text, LONGEST_TOPIC);
}

int name_check_label(const char *text, struct error *err)
{
    if (is_made_of(text, LETTERS DIGITS "-_./", LONGEST_KEY))
        return 0;
    return error_say(err, -EINVAL, "a key must be up to %d letters, digits, -, _, . and /",
                     LONGEST_KEY);
}

int name_check_variable(const char *text, struct error *err)
{
    if (is_made_of(text, LETTERS DIGITS "-_.", LONGEST_KEY))
        return 0;
    return error_say(err, -EINVAL, "a variable's name must be up to %d letters, digits, -, _ and .",
                     LONGEST_KEY);
}

int name_check_file(const char *text, struct error *err)
{
    if (is_made_of(text, LETTERS DIGITS "-_.", LONGEST_KEY) && !text_equal(text, ".") &&
        !text_equal(text, ".."))
        return 0;
    return error_say(err, -EINVAL,
                     "must be a plain file name of up to %d letters, digits, -, _ and .",
                     LONGEST_KEY);
}

char *name_nearest(const char *text)
{
    struct buffer name = {0};
    for (bool gap = false; *text && name.length + gap < NAME_LONGEST; text++) {
        int letter = tolower((unsigned char)*text);
        if (!isascii(letter) || (!isalnum(letter) && letter != '_')) {
            gap = name.length > 0;
            continue;
        }
        if (gap)
            buffer_append_byte(&name, '-');
        buffer_append_byte(&name, (char)letter);
        gap = false;
    }
    return name.length ? buffer_take(&name) : NULL;
}
