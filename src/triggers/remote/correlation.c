#include "triggers/remote/correlation.h"

#include <ctype.h>

#define HEADER SLICE("correlation-id")

void correlation_keep(struct event *request, struct slice id)
{
    AUTO_BUFFER struct buffer encoded = {0};
    event_encode_attribute(id, &encoded);
    event_add_header(request, HEADER, buffer_slice(&encoded));
}

static bool starts_with_escape(struct slice text)
{
    return text.length >= 3 && text.data[0] == '%' && isxdigit((unsigned char)text.data[1]) &&
           isxdigit((unsigned char)text.data[2]);
}

/* Not percent_decode, which refuses the NUL that a binary id may well hold. */
void correlation_recall(const struct event *request, struct buffer *out)
{
    struct slice rest = event_header(request, HEADER);
    while (rest.length) {
        if (starts_with_escape(rest)) {
            const char digits[] = {rest.data[1], rest.data[2], '\0'};
            buffer_append_byte(out, (char)strtol(digits, NULL, 16));
            rest = slice_skip(rest, 3);
        } else {
            buffer_append_byte(out, rest.data[0]);
            rest = slice_skip(rest, 1);
        }
    }
}
