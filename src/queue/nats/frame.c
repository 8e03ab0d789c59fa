#include "queue/nats/frame.h"

enum { ENTRY_HEADER_BYTES = 6, LENGTH_BYTES = 4, NUMBER_BYTES = 8 };
enum { ACTION_PUT, ACTION_REMOVE };
enum { VALUE_NULL, VALUE_INTEGER, VALUE_TEXT };

static void set_number(char *at, uint64_t number, size_t size)
{
    for (size_t i = size; i-- > 0; number >>= 8)
        at[i] = (char)(number & 0xff);
}

static void write_number(struct buffer *out, uint64_t number, size_t size)
{
    set_number(buffer_reserve(out, size), number, size);
    out->length += size;
}

/* The caller has checked that the bytes are there. */
static uint64_t take_number(struct slice *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes->data[i];
    *bytes = slice_skip(*bytes, size);
    return number;
}

void frame_write(const struct frame *frame, struct buffer *out)
{
    write_number(out, FRAME_VERSION, 1);
    write_number(out, frame->flags, 1);
    write_number(out, frame->writer, NUMBER_BYTES);
    write_number(out, (uint64_t)frame->previous, NUMBER_BYTES);
    write_number(out, (uint64_t)frame->base, NUMBER_BYTES);
    buffer_append(out, frame->entries);
}

int frame_read(struct slice message, struct frame *ret, struct error *err)
{
    if (message.length < FRAME_HEADER_BYTES)
        return error_say(err, -EPROTO, "it holds a message that Kaon did not write");
    unsigned version = (unsigned)take_number(&message, 1);
    if (version != FRAME_VERSION)
        return error_say(err, -EPROTO,
                         "it was written by a newer Kaon, or by something else: its format is "
                         "version %u, and this program knows %d",
                         version, FRAME_VERSION);
    ret->flags = (unsigned)take_number(&message, 1);
    ret->writer = take_number(&message, NUMBER_BYTES);
    ret->previous = (int64_t)take_number(&message, NUMBER_BYTES);
    ret->base = (int64_t)take_number(&message, NUMBER_BYTES);
    ret->entries = message;
    return 0;
}

static void write_value(sqlite3_stmt *row, int column, struct buffer *out)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_NULL) {
        write_number(out, VALUE_NULL, 1);
    } else if (type == SQLITE_INTEGER) {
        write_number(out, VALUE_INTEGER, 1);
        write_number(out, (uint64_t)sqlite3_column_int64(row, column), NUMBER_BYTES);
    } else {
        struct slice text = {sqlite3_column_blob(row, column)};
        text.length = (size_t)sqlite3_column_bytes(row, column);
        write_number(out, VALUE_TEXT, 1);
        write_number(out, text.length, LENGTH_BYTES);
        buffer_append(out, text);
    }
}

void entry_write(unsigned table, bool removes, sqlite3_stmt *row, int count, struct buffer *out)
{
    write_number(out, table, 1);
    write_number(out, removes ? ACTION_REMOVE : ACTION_PUT, 1);
    write_number(out, 0, LENGTH_BYTES);
    size_t start = out->length;
    for (int i = 0; i < count; i++)
        write_value(row, i, out);
    set_number(out->data + start - LENGTH_BYTES, out->length - start, LENGTH_BYTES);
}

bool entry_read(struct slice *bytes, struct entry *ret)
{
    struct slice rest = *bytes;
    if (rest.length < ENTRY_HEADER_BYTES)
        return false;
    unsigned table = (unsigned)take_number(&rest, 1);
    bool removes = take_number(&rest, 1) == ACTION_REMOVE;
    size_t length = take_number(&rest, LENGTH_BYTES);
    if (rest.length < length)
        return false;
    *ret = (struct entry){table, removes, {rest.data, length}, ENTRY_HEADER_BYTES + length};
    *bytes = slice_skip(rest, length);
    return true;
}

static bool bind_value(struct slice *values, sqlite3_stmt *statement, int index)
{
    if (!values->length)
        return false;
    uint64_t type = take_number(values, 1);
    if (type == VALUE_NULL)
        return !sqlite3_bind_null(statement, index);
    if (type == VALUE_INTEGER && values->length >= NUMBER_BYTES)
        return !sqlite3_bind_int64(statement, index, (int64_t)take_number(values, NUMBER_BYTES));
    if (type != VALUE_TEXT || values->length < LENGTH_BYTES)
        return false;

    size_t length = take_number(values, LENGTH_BYTES);
    struct slice text = *values;
    *values = slice_skip(text, length);
    return length <= text.length &&
           !sqlite3_bind_text64(statement, index, text.data, length, SQLITE_STATIC, SQLITE_UTF8);
}

bool entry_bind(const struct entry *entry, sqlite3_stmt *statement, int count)
{
    struct slice values = entry->values;
    for (int i = 1; i <= count; i++)
        if (!bind_value(&values, statement, i))
            return false;
    return true;
}
