#include "builder/lines.h"

/* What a terminal would be left showing: a progress bar draws itself again after each return. */
static struct slice last_drawing(struct slice line)
{
    while (line.length && line.data[line.length - 1] == '\r')
        line.length--;
    const char *mark = line.length ? memrchr(line.data, '\r', line.length) : NULL;
    return mark ? slice_skip(line, (size_t)(mark - line.data) + 1) : line;
}

static void pass_line(struct lines *lines, struct slice line)
{
    if (line.length == 0 && !lines->was_cut)
        lines->on_line(line, lines->arg);
    while (line.length) {
        size_t length = MIN(line.length, (size_t)LINES_LONGEST);
        /* Between characters, unless it is no UTF-8 anyway. */
        for (int i = 0; i < 3 && length < line.length && (line.data[length] & 0xc0) == 0x80; i++)
            length--;
        lines->on_line((struct slice){line.data, length}, lines->arg);
        line = slice_skip(line, length);
    }
    lines->was_cut = false;
}

static void pass_on(struct lines *lines, size_t length)
{
    if (length == 0)
        return;
    AUTO_BUFFER struct buffer masked = {0};
    secrecy_mask(lines->secrecy, (struct slice){lines->pending.data, length}, &masked);
    for (struct slice rest = buffer_slice(&masked); rest.length;)
        pass_line(lines, last_drawing(slice_split(&rest, '\n')));
    lines->was_cut = lines->pending.data[length - 1] != '\n';
    buffer_consume(&lines->pending, length);
}

void lines_feed(struct lines *lines, struct slice bytes)
{
    struct buffer *pending = &lines->pending;
    buffer_append(pending, bytes);
    const char *last = pending->length ? memrchr(pending->data, '\n', pending->length) : NULL;
    if (last)
        pass_on(lines, (size_t)(last - pending->data) + 1);
    if (pending->length > LINES_LONGEST)
        lines_cut(lines);
    /* Only an endless run of masked values never settles. */
    if (pending->length > LINES_LONGEST)
        pass_on(lines, pending->length);
}

/* Without a last character of which only the first bytes have come. */
static struct slice whole_characters(struct slice text)
{
    for (size_t have = 1; have <= MIN(text.length, (size_t)3); have++) {
        unsigned char byte = text.data[text.length - have];
        size_t needs = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
        if ((byte & 0xc0) != 0x80)
            return (struct slice){text.data,
                                  text.length - (byte >= 0xc0 && have < needs ? have : 0)};
    }
    return text;
}

void lines_cut(struct lines *lines)
{
    struct slice text = whole_characters(buffer_slice(&lines->pending));
    pass_on(lines, secrecy_settled_length(lines->secrecy, text));
}

void lines_finish(struct lines *lines)
{
    pass_on(lines, lines->pending.length);
    buffer_release(&lines->pending);
    lines->was_cut = false;
}
