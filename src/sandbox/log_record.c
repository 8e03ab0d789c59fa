#include "sandbox/log_record.h"

#include "base/text.h"

enum { LONGEST_REQUEST = 32, LAST_WORDS_SIZE = 600 };

static const char *known_stream(struct slice name)
{
    static const char *const streams[] = {"stdout", "stderr", "platform"};
    for (size_t i = 0; i < ARRAY_LEN(streams); i++)
        if (slice_equal(name, slice_of(streams[i])))
            return streams[i];
    return NULL;
}

bool log_record_parse(struct slice line, struct log_record *ret)
{
    struct log_record record;
    if (text_parse_number(slice_split(&line, '\t'), &record.time_ms) < 0 ||
        text_parse_number(slice_split(&line, '\t'), &record.instance) < 0)
        return false;
    record.stream = known_stream(slice_split(&line, '\t'));
    record.request = slice_split(&line, '\t');
    record.text = line;
    if (!record.stream || record.request.length > LONGEST_REQUEST)
        return false;
    *ret = record;
    return true;
}

void log_record_keep_words(const struct log_record *record, struct buffer *words)
{
    if (!text_equal(record->stream, "stderr"))
        return;
    struct slice text = record->text;
    buffer_append_byte(words, '\n');
    text_append_utf8(words, (struct slice){text.data, MIN(text.length, LAST_WORDS_SIZE / 2)});
    while (words->length > LAST_WORDS_SIZE) {
        const char *next = memchr(words->data + 1, '\n', words->length - 1);
        buffer_consume(words, next ? (size_t)(next - words->data) : SIZE_MAX);
    }
}
