#include "triggers/amqp/properties.h"

#include "base/clock.h"
#include "triggers/remote/correlation.h"

enum { DEEPEST_FIELD = 8 };

/* The year 10000. Some senders count milliseconds, and are far past it. */
#define LAST_TIMESTAMP_S 253402300800U

static json_t *field_to_json(const amqp_field_value_t *field, int depth);

static json_t *array_to_json(const amqp_array_t *array, int depth)
{
    json_t *list = json_array();
    for (int i = 0; i < array->num_entries; i++)
        json_array_append_new(list, field_to_json(&array->entries[i], depth + 1));
    return list;
}

static json_t *table_to_json(const amqp_table_t *table, int depth)
{
    json_t *object = json_object();
    for (int i = 0; i < table->num_entries; i++) {
        AUTO_JSON json_t *key = json_text(slice_of_bytes(table->entries[i].key));
        json_t *value = field_to_json(&table->entries[i].value, depth + 1);
        json_object_set_new(object, json_string_value(key), value);
    }
    return object;
}

static double decimal_value(amqp_decimal_t decimal)
{
    double divisor = 1;
    for (int i = 0; i < decimal.decimals; i++)
        divisor *= 10;
    return (int32_t)decimal.value / divisor;
}

/* NULL for what is no number, or none that JSON has. */
static json_t *number_to_json(const amqp_field_value_t *field)
{
    switch (field->kind) {
    case AMQP_FIELD_KIND_I8:
        return json_integer(field->value.i8);
    case AMQP_FIELD_KIND_U8:
        return json_integer(field->value.u8);
    case AMQP_FIELD_KIND_I16:
        return json_integer(field->value.i16);
    case AMQP_FIELD_KIND_U16:
        return json_integer(field->value.u16);
    case AMQP_FIELD_KIND_I32:
        return json_integer(field->value.i32);
    case AMQP_FIELD_KIND_U32:
        return json_integer(field->value.u32);
    case AMQP_FIELD_KIND_I64:
    case AMQP_FIELD_KIND_U64:
    case AMQP_FIELD_KIND_TIMESTAMP:
        return json_integer(field->value.i64);
    case AMQP_FIELD_KIND_F32:
        return json_real(field->value.f32);
    case AMQP_FIELD_KIND_F64:
        return json_real(field->value.f64);
    case AMQP_FIELD_KIND_DECIMAL:
        return json_real(decimal_value(field->value.decimal));
    default:
        return NULL;
    }
}

static bool is_text(const amqp_field_value_t *field)
{
    return field->kind == AMQP_FIELD_KIND_UTF8 || field->kind == AMQP_FIELD_KIND_BYTES;
}

static json_t *field_to_json(const amqp_field_value_t *field, int depth)
{
    if (is_text(field))
        return json_text(slice_of_bytes(field->value.bytes));
    if (field->kind == AMQP_FIELD_KIND_BOOLEAN)
        return json_boolean(field->value.boolean);
    if (field->kind == AMQP_FIELD_KIND_ARRAY && depth < DEEPEST_FIELD)
        return array_to_json(&field->value.array, depth);
    if (field->kind == AMQP_FIELD_KIND_TABLE && depth < DEEPEST_FIELD)
        return table_to_json(&field->value.table, depth);
    return number_to_json(field) ?: json_null();
}

static void read_header(const amqp_table_entry_t *header, struct event *event)
{
    AUTO_BUFFER struct buffer text = {0};
    if (is_text(&header->value)) {
        buffer_append(&text, slice_of_bytes(header->value.value.bytes));
    } else {
        AUTO_JSON json_t *value = field_to_json(&header->value, 0);
        json_append(&text, value);
    }
    event_add_header(event, slice_of_bytes(header->key), buffer_slice(&text));
}

static void read_texts(const amqp_basic_properties_t *properties, struct event *event)
{
    const struct {
        amqp_flags_t flag;
        const amqp_bytes_t *text;
        const char *header;
    } texts[] = {
        {AMQP_BASIC_CONTENT_TYPE_FLAG, &properties->content_type, "content-type"},
        {AMQP_BASIC_REPLY_TO_FLAG, &properties->reply_to, "reply-to"},
        /* Often a character set, which HTTP's header of that name never is. */
        {AMQP_BASIC_CONTENT_ENCODING_FLAG, &properties->content_encoding, "amqp-content-encoding"},
        {AMQP_BASIC_TYPE_FLAG, &properties->type, "amqp-type"},
        {AMQP_BASIC_APP_ID_FLAG, &properties->app_id, "amqp-app-id"},
        {AMQP_BASIC_USER_ID_FLAG, &properties->user_id, "amqp-user-id"},
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        if (properties->_flags & texts[i].flag && texts[i].text->len)
            event_add_header(event, slice_of(texts[i].header), slice_of_bytes(*texts[i].text));
}

/* So that no sender can pass a header off as what the broker vouches for, such as the user. */
static bool poses_as_property(const amqp_table_entry_t *header)
{
    struct slice prefix = SLICE("amqp-"), name = slice_of_bytes(header->key);
    name.length = MIN(name.length, prefix.length);
    return slice_equal_nocase(name, prefix);
}

void properties_read(const amqp_basic_properties_t *properties, struct slice exchange,
                     struct slice routing_key, struct event *event)
{
    amqp_flags_t has = properties->_flags;
    read_texts(properties, event);
    if (exchange.length)
        event_add_header(event, SLICE("amqp-exchange"), exchange);
    if (has & AMQP_BASIC_CORRELATION_ID_FLAG)
        correlation_keep(event, slice_of_bytes(properties->correlation_id));
    if (has & AMQP_BASIC_HEADERS_FLAG)
        for (int i = 0; i < properties->headers.num_entries; i++)
            if (!poses_as_property(&properties->headers.entries[i]))
                read_header(&properties->headers.entries[i], event);

    if (routing_key.length)
        event_offer_attribute(event, "subject", routing_key);
    if (has & AMQP_BASIC_MESSAGE_ID_FLAG)
        event_offer_attribute(event, "id", slice_of_bytes(properties->message_id));
    if (has & AMQP_BASIC_TIMESTAMP_FLAG && properties->timestamp < LAST_TIMESTAMP_S) {
        struct timestamp time = timestamp_of((int64_t)properties->timestamp * SECOND_MS);
        event_offer_attribute(event, "time", slice_of(time.text));
    }
}

static bool is_short(struct slice text)
{
    return text.length > 0 && text.length <= LONGEST_SHORT_STRING;
}

static void add_header(amqp_table_t *headers, struct slice name, struct slice value)
{
    size_t count = (size_t)++headers->num_entries;
    headers->entries = xrealloc(headers->entries, count, sizeof *headers->entries);
    headers->entries[count - 1] = (amqp_table_entry_t){
        .key = bytes_of_slice(name),
        .value = {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of_slice(value)}},
    };
}

amqp_basic_properties_t properties_of(const struct event *event, struct slice correlation)
{
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_HEADERS_FLAG,
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
    };
    if (event->id && is_short(slice_of(event->id))) {
        properties._flags |= AMQP_BASIC_MESSAGE_ID_FLAG;
        properties.message_id = amqp_cstring_bytes(event->id);
    }
    if (is_short(correlation)) {
        properties._flags |= AMQP_BASIC_CORRELATION_ID_FLAG;
        properties.correlation_id = bytes_of_slice(correlation);
    }

    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value)) {
        if (slice_equal(name, SLICE("content-type")) && is_short(value)) {
            properties._flags |= AMQP_BASIC_CONTENT_TYPE_FLAG;
            properties.content_type = bytes_of_slice(value);
        } else if (is_short(name)) {
            add_header(&properties.headers, name, value);
        }
    }
    return properties;
}
