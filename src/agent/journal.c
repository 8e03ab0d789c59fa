#include "agent/journal.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum { TAG_START = 0x1e, TAG_END = 0x1f };

static void add_record(struct journal *journal, const struct journal_source *source,
                       struct slice text)
{
    struct buffer *out = &journal->records;
    buffer_append_number(out, (uint64_t)(text.length ? source->line_time : journal->now));
    buffer_append_byte(out, '\t');
    buffer_append_number(out, (uint64_t)source->instance);
    buffer_append_byte(out, '\t');
    buffer_append(out, slice_of(source->stream));
    buffer_append_byte(out, '\t');
    buffer_append(out, slice_of(source->request));
    buffer_append_byte(out, '\t');
    buffer_append(out, text);
    buffer_append_byte(out, '\n');
}

static void pass_on(struct journal *journal, struct journal_source *source)
{
    journal_report_drops(journal);
    if (journal->dropped || journal_is_full(journal))
        journal->dropped++;
    else
        add_record(journal, source, buffer_slice(&source->line));
    source->line.length = 0;
}

void journal_cut(struct journal *journal, struct journal_source *source)
{
    if (source->line.length == 0)
        return;
    pass_on(journal, source);
    source->was_cut = true;
}

static void end_line(struct journal *journal, struct journal_source *source)
{
    if (source->line.length && source->line.data[source->line.length - 1] == '\r')
        source->line.length--;
    if (source->line.length || !source->was_cut)
        pass_on(journal, source);
    source->was_cut = false;
    source->request[0] = '\0';
}

static void add_text(struct journal *journal, struct journal_source *source, char byte)
{
    /* A long line is split between characters, unless it is no UTF-8 anyway. */
    bool continues_character = (byte & 0xc0) == 0x80;
    if (source->line.length >= JOURNAL_LONGEST_LINE - (continues_character ? 0 : 3))
        journal_cut(journal, source);
    if (source->line.length == 0)
        source->line_time = journal->now;
    buffer_append(&source->line, (struct slice){&byte, 1});
}

/* False if the byte shows that this was no tag after all. */
static bool continue_tag(struct journal *journal, struct journal_source *source, char byte)
{
    size_t length = strlen(source->tag);
    if (isalnum((unsigned char)byte) && length < JOURNAL_LONGEST_REQUEST) {
        source->tag[length] = byte;
        source->tag[length + 1] = '\0';
        return true;
    }
    source->in_tag = false;
    if (byte != TAG_END) {
        add_text(journal, source, TAG_START);
        for (size_t i = 0; i < length; i++)
            add_text(journal, source, source->tag[i]);
        return false;
    }
    if (!text_equal(source->tag, source->request))
        journal_cut(journal, source);
    memcpy(source->request, source->tag, length + 1);
    return true;
}

void journal_feed(struct journal *journal, struct journal_source *source, struct slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        char byte = bytes.data[i];
        if (source->in_tag && continue_tag(journal, source, byte))
            continue;
        if (byte == TAG_START) {
            source->in_tag = true;
            source->tag[0] = '\0';
        } else if (byte == '\n') {
            end_line(journal, source);
        } else {
            add_text(journal, source, byte);
        }
    }
}

void journal_report_drops(struct journal *journal)
{
    if (journal->dropped == 0 || journal->records.length > JOURNAL_CAPACITY / 2)
        return;
    AUTO_FREE char *text = xasprintf(
        "%" PRId64 " log lines were dropped, as they came faster than they could be stored",
        journal->dropped);
    struct journal_source source = {.stream = "platform", .line_time = journal->now};
    add_record(journal, &source, slice_of(text));
    journal->dropped = 0;
}
