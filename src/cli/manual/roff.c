#include "cli/manual/roff.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"

/* A build that is to be reproducible names its date. */
static void append_date(struct buffer *page)
{
    int64_t seconds = time(NULL);
    text_parse_number(slice_of(getenv("SOURCE_DATE_EPOCH") ?: ""), &seconds);
    struct tm day = {0};
    gmtime_r(&(time_t){seconds}, &day);
    buffer_printf(page, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

void roff_begin(struct buffer *page, const char *name, int section, const char *summary)
{
    buffer_append(page, SLICE(".TH "));
    for (const char *letter = name; *letter; letter++)
        buffer_append_byte(page, (char)toupper((unsigned char)*letter));
    buffer_printf(page, " %d ", section);
    append_date(page);
    /* Flags and paths must not be hyphenated or spread out. */
    buffer_append(page, SLICE(" \"Kaon " KAON_VERSION "\" \"Kaon Manual\"\n.nh\n.ad l\n"));

    AUTO_FREE char *line =
        xasprintf("%s - %c%s", name, tolower((unsigned char)summary[0]), summary + 1);
    roff_text(page, ".SH NAME", line);
}

/* What a formatter would obey, or turn into a mark that a shell does not take. NULL for the rest.
 */
static const char *escape_of(char letter)
{
    switch (letter) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '`':
        return "\\(ga";
    case '~':
        return "\\(ti";
    default:
        return NULL;
    }
}

void roff_append(struct buffer *page, struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        bool begins_line = page->length == 0 || page->data[page->length - 1] == '\n';
        if (begins_line && text.data[i] == '.')
            buffer_append(page, SLICE("\\&"));
        const char *escape = escape_of(text.data[i]);
        buffer_append(page, escape ? slice_of(escape) : (struct slice){text.data + i, 1});
    }
}

void roff_text(struct buffer *page, const char *request, const char *text)
{
    if (request)
        buffer_printf(page, "%s\n", request);
    roff_append(page, slice_of(text));
    buffer_append_byte(page, '\n');
}

void roff_example(struct buffer *page, const char *text)
{
    roff_text(page, ".EX", text);
    buffer_append(page, SLICE(".EE\n"));
}

void roff_link(struct buffer *page, const char *name, int section, const char *suffix)
{
    buffer_append(page, SLICE(".BR "));
    roff_append(page, slice_of(name));
    buffer_printf(page, " (%d)%s\n", section, suffix);
}
