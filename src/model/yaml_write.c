#include "base/controls.h"
#include "model/yaml.h"

#include <yaml.h>

#include "base/text.h"
#include "model/scalar.h"

static int append_output(void *out, unsigned char *bytes, size_t length)
{
    buffer_append(out, (struct slice){(const char *)bytes, length});
    return 1;
}

/* Whether some reader of YAML 1.1 or 1.2 would take the unquoted text for another type. */
static bool looks_typed(const char *text)
{
    static const char *const words[] = {"",      "~",     "null", "y", "n", ".inf",
                                        "-.inf", "+.inf", ".nan", "=", "<<"};
    bool truth;
    if (scalar_parse_boolean(text, &truth) == 0)
        return true;
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;

    /* Numbers in any base, and dates. */
    return strchr("0123456789+-.", text[0]) &&
           text[strspn(text, "0123456789abcdefABCDEFxo+-._:TtZ ")] == '\0';
}

/* Whoever shows these on a terminal writes them as escapes, which only double quotes read back. */
static bool has_controls(const char *text)
{
    uint32_t control;
    for (struct slice rest = slice_of(text); rest.length; rest = slice_skip(rest, 1))
        if (control_at(rest, &control) && control != '\n' && control != '\t')
            return true;
    return false;
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    if (yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text,
                                     (int)strlen(text), 1, 1, style))
        yaml_emitter_emit(emitter, &event);
}

static void emit_text(yaml_emitter_t *emitter, const char *text)
{
    if (looks_typed(text) || has_controls(text))
        emit_scalar(emitter, text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    else if (strchr(text, '\n'))
        emit_scalar(emitter, text, YAML_LITERAL_SCALAR_STYLE);
    else
        emit_scalar(emitter, text, YAML_ANY_SCALAR_STYLE);
}

static void emit_value(yaml_emitter_t *emitter, const json_t *value)
{
    yaml_event_t event;

    if (json_is_object(value)) {
        yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
        yaml_emitter_emit(emitter, &event);
        const char *key;
        json_t *item;
        json_object_foreach((json_t *)value, key, item) {
            emit_text(emitter, key);
            emit_value(emitter, item);
        }
        yaml_mapping_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_array(value)) {
        yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
        yaml_emitter_emit(emitter, &event);
        for (size_t i = 0; i < json_array_size(value); i++)
            emit_value(emitter, json_array_get(value, i));
        yaml_sequence_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_string(value)) {
        emit_text(emitter, json_string_value(value));
    } else {
        AUTO_FREE char *text = scalar_to_text(value);
        emit_scalar(emitter, text ? text : "null", YAML_PLAIN_SCALAR_STYLE);
    }
}

void yaml_append(struct buffer *out, const json_t *value)
{
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    yaml_event_t event;
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, value);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
}
