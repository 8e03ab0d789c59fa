/* kaon-settings(5). Its keys are read from the manual's own page, so that the two cannot differ. */
#include "cli/manual/manual.h"
#include "cli/manual/roff.h"

#define TABLE_HEAD "| key | default |"

/* Code becomes bold, and a link its text. */
static void append_markdown(struct buffer *page, struct slice text)
{
    bool in_code = false;
    while (text.length) {
        if (text.data[0] == '`') {
            in_code = !in_code;
            buffer_append(page, in_code ? SLICE("\\fB") : SLICE("\\fR"));
        } else if (!in_code && slice_starts_with(text, SLICE("]("))) {
            slice_split(&text, ')');
            continue;
        } else if (in_code || text.data[0] != '[') {
            roff_append(page, (struct slice){text.data, 1});
        }
        text = slice_skip(text, 1);
    }
}

/* row is "| key | default | meaning |". */
static void append_key(struct buffer *page, struct slice row)
{
    row = slice_skip(row, 1);
    struct slice key = slice_trim(slice_split(&row, '|'));
    struct slice usual = slice_trim(slice_split(&row, '|'));
    struct slice meaning = slice_trim(slice_split(&row, '|'));

    buffer_append(page, SLICE(".TP\n"));
    append_markdown(page, key);
    if (usual.length) {
        buffer_append(page, SLICE(" (default: "));
        append_markdown(page, usual);
        buffer_append_byte(page, ')');
    }
    buffer_append_byte(page, '\n');
    append_markdown(page, meaning);
    buffer_append(page, SLICE(".\n"));
}

/* Returns how many there were. */
static size_t append_keys(struct buffer *page, struct slice markdown)
{
    size_t count = 0;
    bool in_table = false;
    while (markdown.length) {
        struct slice line = slice_split(&markdown, '\n');
        if (in_table && slice_starts_with(line, SLICE("| `"))) {
            append_key(page, line);
            count++;
        }
        in_table = slice_starts_with(line, in_table ? SLICE("|") : SLICE(TABLE_HEAD));
    }
    return count;
}

int manual_write_settings(struct buffer *page, struct slice markdown, struct error *err)
{
    roff_begin(page, SETTINGS_PAGE, 5, "The settings file of a Kaon server");
    roff_text(page, ".SH SYNOPSIS\n.B kaon serve", "--settings FILE");
    roff_text(page, ".SH DESCRIPTION",
              "The server reads this YAML or JSON file at start, and again on SIGHUP.\n"
              "Any key may be left out, and an unknown one is an error.\n"
              "Sizes are written like 64Mi or 4Gi, and durations like 500ms, 30s or 5m.\n"
              "\"kaon doctor --settings FILE\" checks a file.");
    buffer_append(page, SLICE(".SH KEYS\n"));
    if (append_keys(page, markdown) == 0)
        return error_say(err, -EINVAL, "there is no table that begins \"" TABLE_HEAD "\"");

    buffer_append(page, SLICE(".SH EXAMPLES\n"));
    roff_example(page, "maxBody: 100Mi\nmemoryBudget: 4Gi");
    buffer_append(page, SLICE(".SH SEE ALSO\n"));
    roff_link(page, "kaon", 1, ",");
    roff_link(page, "kaon-doctor", 1, ",");
    roff_link(page, "kaon-serve", 1, "");
    return 0;
}
