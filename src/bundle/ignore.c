#include "bundle/ignore.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/charset.h"
#include "base/text.h"

enum { MOST_RULES = 2000 };

struct ignore_rule {
    char *pattern;
    size_t folder_length; /* how much of a path is the folder that the rule was written in */
    bool negated;         /* "!pattern" */
    bool folders_only;    /* "pattern/" */
    bool anchored;        /* has another slash: matches from its folder down, not just a name */
};

static bool ends_with(struct slice text, char last)
{
    return text.length && text.data[text.length - 1] == last;
}

static struct slice trim_end(struct slice line)
{
    while (ends_with(line, ' ') && !ends_with((struct slice){line.data, line.length - 1}, '\\'))
        line.length--;
    return line;
}

static bool take_prefix(struct slice *text, struct slice prefix)
{
    bool found = slice_starts_with(*text, prefix);
    if (found)
        *text = slice_skip(*text, prefix.length);
    return found;
}

static struct ignore_rule parse_rule(struct slice line, size_t folder_length)
{
    struct ignore_rule rule = {.folder_length = folder_length};
    rule.negated = take_prefix(&line, SLICE("!"));
    rule.folders_only = ends_with(line, '/');
    if (rule.folders_only)
        line.length--;
    rule.anchored = memchr(line.data, '/', line.length) != NULL;
    take_prefix(&line, SLICE("./"));
    take_prefix(&line, SLICE("/"));
    rule.pattern = xstrndup(line.data, line.length);
    return rule;
}

int ignore_add(struct ignore *ignore, struct slice folder, struct slice text, struct error *err)
{
    AUTO_BUFFER struct buffer decoded = {0};
    if (charset_decode_file(text, &decoded) < 0)
        return error_say(err, -EINVAL, "%.*s" IGNORE_FILE " is not text: save it as UTF-8",
                         SLICE_ARGS(folder));

    for (size_t i = 0; i < decoded.length; i++)
        if (decoded.data[i] == '\r')
            decoded.data[i] = '\n';
    for (struct slice rest = buffer_slice(&decoded); rest.length;) {
        struct slice line = trim_end(slice_split(&rest, '\n'));
        if (line.length == 0 || line.data[0] == '#')
            continue;
        if (ignore->count == MOST_RULES)
            return error_say(err, -EFBIG, "%.*s" IGNORE_FILE " makes more than %d rules",
                             SLICE_ARGS(folder), MOST_RULES);
        ignore->rules = xrealloc(ignore->rules, ignore->count + 1, sizeof *ignore->rules);
        ignore->rules[ignore->count++] = parse_rule(line, folder.length);
    }
    return 0;
}

void ignore_keep(struct ignore *ignore, size_t count)
{
    while (ignore->count > count)
        free(ignore->rules[--ignore->count].pattern);
    if (count == 0)
        free(take_ptr(&ignore->rules));
}

static bool segment_matches(struct slice pattern, struct slice name)
{
    char pattern_text[PATH_MAX], name_text[NAME_MAX + 1];
    if (pattern.length >= sizeof pattern_text || name.length >= sizeof name_text)
        return false;
    *(char *)mempcpy(pattern_text, pattern.data, pattern.length) = '\0';
    *(char *)mempcpy(name_text, name.data, name.length) = '\0';
    return fnmatch(pattern_text, name_text, 0) == 0;
}

/* A segment of two stars stands for any number of folders. On a mismatch only the latest such
 * segment need take one more, so the cost is never exponential. */
static bool path_matches(struct slice pattern, struct slice path)
{
    struct slice after_stars = {0}, untaken = {0};
    while (path.length) {
        bool pattern_left = pattern.length > 0;
        struct slice segment = slice_split(&pattern, '/');
        if (slice_equal(segment, SLICE("**"))) {
            if (pattern.length == 0)
                return true;
            after_stars = pattern;
            untaken = path;
        } else if (!pattern_left || !segment_matches(segment, slice_split(&path, '/'))) {
            if (!after_stars.data)
                return false;
            slice_split(&untaken, '/');
            pattern = after_stars;
            path = untaken;
        }
    }
    return pattern.length == 0;
}

bool ignore_is_clutter(const char *name)
{
    static const char *const clutter[] = {
        ".git", ".hg", ".svn", "__pycache__", ".DS_Store", "__MACOSX", "Thumbs.db", IGNORE_FILE,
    };
    for (size_t i = 0; i < ARRAY_LEN(clutter); i++)
        if (text_equal(name, clutter[i]))
            return true;
    return slice_starts_with(slice_of(name), SLICE("._"));
}

bool ignore_excludes(const struct ignore *ignore, const char *path, enum ignore_subject subject)
{
    const char *name = basename(path);
    for (size_t i = ignore->count; i-- > 0;) {
        const struct ignore_rule *rule = &ignore->rules[i];
        if (rule->folders_only && subject == IGNORE_FILE_OR_LINK)
            continue;
        if (rule->anchored
                ? path_matches(slice_of(rule->pattern), slice_of(path + rule->folder_length))
                : fnmatch(rule->pattern, name, 0) == 0)
            return !rule->negated;
    }
    return subject == IGNORE_VIRTUALENV || ignore_is_clutter(name);
}
