/* Each value is built together with its place, [line, {key or index: place}], from the parser's
 * events, so that depth and the growth from aliases are refused before they cost anything. */
#include "model/yaml.h"

#include <yaml.h>

#include "base/charset.h"
#include "base/fs.h"
#include "base/text.h"
#include "model/nesting.h"
#include "model/scalar.h"

enum { VALUE_WEIGHT = 64 }; /* about what a value costs in memory besides its text */
#define LARGEST_EXPANSION (64 * MIB)

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct slice text;
    json_t *anchors;    /* name: [value, place, weight, height] */
    int64_t weight;     /* of all values so far */
    int64_t expansion;  /* the part of that which aliases made */
    int depth, deepest; /* now, and the most within the value being read */
    int line;
    struct error *err;
};

static void release_document(struct yaml_document *document)
{
    json_decref(take_ptr(&document->value));
    json_decref(take_ptr(&document->place));
}
#define AUTO_NODE CLEANUP(release_document)

static int read_node(struct reader *reader, struct yaml_document *node);

static json_t *new_place(int line)
{
    return json_pack("[i]", line);
}

static json_t *places_within(json_t *place)
{
    if (json_array_size(place) == 1)
        json_array_append_new(place, json_object());
    return json_array_get(place, 1);
}

static int line_of(const json_t *place)
{
    return (int)json_integer_value(json_array_get(place, 0));
}

/* What cannot be seen in an editor, on the line of a fault or the one before it. NULL if nothing.
 */
static const char *find_invisible_cause(const struct reader *reader)
{
    struct slice rest = reader->text;
    for (int number = 1; number <= reader->line && rest.length; number++) {
        struct slice line = slice_split(&rest, '\n');
        size_t indent = 0;
        while (indent < line.length && line.data[indent] == ' ')
            indent++;
        if (number == reader->line && slice_starts_with(slice_skip(line, indent), SLICE("\t")))
            return "this line is indented with a tab";
        if (number >= reader->line - 1 && memmem(line.data, line.length, "\u00a0", 2))
            return number == reader->line ? "this line has a no-break space"
                                          : "the line before has a no-break space";
    }
    return NULL;
}

static int report_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    reader->line = (int)parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < MIN(parser->problem_offset, reader->text.length); i++)
            reader->line += reader->text.data[i] == '\n';

    const char *problem = parser->problem ? parser->problem : "cannot be read";
    const char *cause = find_invisible_cause(reader);
    if (cause)
        return error_say(reader->err, -EINVAL, "invalid YAML: %s (%s)", problem, cause);
    if (!parser->context)
        return error_say(reader->err, -EINVAL, "invalid YAML: %s", problem);
    return error_say(reader->err, -EINVAL, "invalid YAML: %s %s from line %zu", problem,
                     parser->context, parser->context_mark.line + 1);
}

static int advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return report_syntax(reader);
    reader->line = (int)reader->event.start_mark.line + 1;
    return 0;
}

static int descend(struct reader *reader, int levels)
{
    reader->deepest = MAX(reader->deepest, reader->depth + levels);
    if (reader->deepest > NESTING_DEEPEST)
        return error_say(reader->err, -EINVAL, "nested deeper than the limit of %d",
                         NESTING_DEEPEST);
    return 0;
}

static json_t *resolve_plain(const char *text)
{
    if (!*text || text_equal(text, "~") || strcasecmp(text, "null") == 0)
        return json_null();
    if (text_equal(text, "true") || text_equal(text, "false"))
        return json_boolean(text[0] == 't');

    double number;
    if (scalar_parse_number(text, &number) == 0) {
        AUTO_JSON json_t *typed = scalar_from_number(number);
        AUTO_FREE char *written = scalar_to_text(typed);
        if (text_equal(written, text))
            return take_ptr(&typed);
    }
    return json_text(slice_of(text));
}

static int read_scalar(struct reader *reader, struct yaml_document *node)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    size_t length = reader->event.data.scalar.length;

    if (strlen(text) != length)
        return error_say(reader->err, -EINVAL, "text cannot hold a NUL character");
    /* Dropping a tag would turn "password: !abc" into an empty value. */
    if (tag && !slice_starts_with(slice_of(tag), SLICE("tag:yaml.org,2002:")))
        return error_say(reader->err, -EINVAL, "a value that starts with ! must be quoted");

    bool plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                 !text_equal(tag, YAML_STR_TAG);
    node->value = plain ? resolve_plain(text) : json_text(slice_of(text));
    reader->weight += (int64_t)length;
    return 0;
}

static int read_alias(struct reader *reader, struct yaml_document *node)
{
    json_t *anchor = json_object_get(reader->anchors, (char *)reader->event.data.alias.anchor);
    json_t *value, *place;
    json_int_t weight;
    int height;
    if (!anchor || json_unpack(anchor, "[ooIi]", &value, &place, &weight, &height) < 0)
        return error_say(reader->err, -EINVAL,
                         "this alias has no anchor; a value that starts with * must be quoted");

    reader->weight += weight;
    reader->expansion += weight;
    if (reader->expansion > LARGEST_EXPANSION)
        return error_say(reader->err, -EINVAL, "aliases expand past the limit of 64Mi");
    if (descend(reader, height) < 0)
        return -EINVAL;
    node->value = json_deep_copy(value);
    json_array_append(node->place, json_array_get(place, 1));
    return 0;
}

static int read_sequence(struct reader *reader, struct yaml_document *node)
{
    node->value = json_array();
    for (size_t i = 0;; i++) {
        if (advance(reader) < 0)
            return -EINVAL;
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;

        AUTO_NODE struct yaml_document item = {0};
        if (read_node(reader, &item) < 0)
            return -EINVAL;
        AUTO_FREE char *index = xasprintf("%zu", i);
        json_array_append(node->value, item.value);
        json_object_set(places_within(node->place), index, item.place);
    }
}

/* Adds what "<<" names, one mapping or a list of them, where the node has no such key. */
static int merge(struct reader *reader, struct yaml_document *node, json_t *source, json_t *place)
{
    if (json_is_object(source)) {
        json_object_update_missing(node->value, source);
        json_object_update_missing(places_within(node->place), places_within(place));
        return 0;
    }
    if (!json_is_array(source)) {
        reader->line = line_of(place);
        return error_say(reader->err, -EINVAL, "<< must name a mapping or a list of mappings");
    }
    for (size_t i = 0; i < json_array_size(source); i++) {
        AUTO_FREE char *index = xasprintf("%zu", i);
        json_t *item_place = json_object_get(places_within(place), index);
        if (merge(reader, node, json_array_get(source, i), item_place) < 0)
            return -EINVAL;
    }
    return 0;
}

/* Each "<<" goes to merges, an array of [value, place], since the node's own keys come first. */
static int read_pair(struct reader *reader, struct yaml_document *node, json_t *merges)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return error_say(reader->err, -EINVAL, "a key must be plain text");
    AUTO_FREE char *key = xstrdup((const char *)reader->event.data.scalar.value);
    bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    AUTO_NODE struct yaml_document key_node = {0};
    if (read_node(reader, &key_node) < 0)
        return -EINVAL;

    const json_t *earlier = json_object_get(places_within(node->place), key);
    if (earlier)
        return error_say(reader->err, -EINVAL, "the key \"%.80s\" is already on line %d", key,
                         line_of(earlier));

    AUTO_NODE struct yaml_document item = {0};
    if (advance(reader) < 0 || read_node(reader, &item) < 0)
        return -EINVAL;
    json_array_set(item.place, 0, json_array_get(key_node.place, 0));
    if (is_plain && text_equal(key, "<<")) {
        json_array_append_new(merges, json_pack("[OO]", item.value, item.place));
        return 0;
    }
    json_object_set(node->value, key, item.value);
    json_object_set(places_within(node->place), key, item.place);
    return 0;
}

static int read_mapping(struct reader *reader, struct yaml_document *node)
{
    AUTO_JSON json_t *merges = json_array();
    node->value = json_object();
    for (;;) {
        if (advance(reader) < 0)
            return -EINVAL;
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            break;
        if (read_pair(reader, node, merges) < 0)
            return -EINVAL;
    }

    /* Of several "<<" the last wins, as it does for Kubernetes. */
    for (size_t i = json_array_size(merges); i-- > 0;) {
        const json_t *pair = json_array_get(merges, i);
        if (merge(reader, node, json_array_get(pair, 0), json_array_get(pair, 1)) < 0)
            return -EINVAL;
    }
    return 0;
}

static int read_value(struct reader *reader, struct yaml_document *node)
{
    if (reader->event.type == YAML_SCALAR_EVENT)
        return read_scalar(reader, node);
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, node);

    if (descend(reader, 1) < 0)
        return -EINVAL;
    reader->depth++;
    int r = reader->event.type == YAML_SEQUENCE_START_EVENT ? read_sequence(reader, node)
                                                            : read_mapping(reader, node);
    reader->depth--;
    return r;
}

static char *copy_anchor(const yaml_event_t *event)
{
    const yaml_char_t *anchor = NULL;
    if (event->type == YAML_SCALAR_EVENT)
        anchor = event->data.scalar.anchor;
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        anchor = event->data.sequence_start.anchor;
    else if (event->type == YAML_MAPPING_START_EVENT)
        anchor = event->data.mapping_start.anchor;
    return anchor ? xstrdup((const char *)anchor) : NULL;
}

/* Reads the value that the current event starts. The caller releases node, even on failure. */
static int read_node(struct reader *reader, struct yaml_document *node)
{
    AUTO_FREE char *anchor = copy_anchor(&reader->event);
    int64_t weight_before = reader->weight;
    int deepest_before = reader->deepest;

    reader->weight += VALUE_WEIGHT;
    reader->deepest = reader->depth;
    node->place = new_place(reader->line);
    if (read_value(reader, node) < 0)
        return -EINVAL;

    if (anchor)
        json_object_set_new(reader->anchors, anchor,
                            json_pack("[OOIi]", node->value, node->place,
                                      (json_int_t)(reader->weight - weight_before),
                                      reader->deepest - reader->depth));
    reader->deepest = MAX(reader->deepest, deepest_before);
    return 0;
}

static void add_document(struct yaml_file *file, const struct yaml_document *document)
{
    bool full = (file->count & (file->count - 1)) == 0;
    if (full)
        file->documents = xrealloc(file->documents, MAX(file->count * 2, 1), sizeof *document);
    file->documents[file->count++] =
        (struct yaml_document){json_incref(document->value), json_incref(document->place)};
}

static int read_documents(struct reader *reader, struct yaml_file *file)
{
    while (reader->event.type != YAML_STREAM_END_EVENT) {
        if (advance(reader) < 0)
            return -EINVAL;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;

        AUTO_NODE struct yaml_document document = {0};
        json_object_clear(reader->anchors);
        if (advance(reader) < 0 || read_node(reader, &document) < 0)
            return -EINVAL;
        if (!json_is_null(document.value))
            add_document(file, &document);
    }
    return 0;
}

/* For the JSON that libyaml refuses: an escaped surrogate pair, or one value after another as jq
 * prints them. Only the line on which each value starts is known. */
static bool read_json(const char *text, struct yaml_file *file)
{
    AUTO_YAML struct yaml_file values = {0};
    const char *end = text + strlen(text), *counted = text;
    int line = 1;
    while (*(text += strspn(text, " \t\r\n"))) {
        for (; counted < text; counted++)
            line += *counted == '\n';
        json_error_t stop;
        AUTO_NODE struct yaml_document document = {
            json_loadb(text, (size_t)(end - text), JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK,
                       &stop),
            new_place(line),
        };
        if (!document.value || nesting_depth(document.value) > NESTING_DEEPEST)
            return false;
        add_document(&values, &document);
        text += stop.position;
    }
    yaml_release(file);
    *file = values;
    values = (struct yaml_file){0};
    return true;
}

/* Files that have been joined with cat have a byte-order mark wherever one of them began. */
static void drop_inner_marks(struct buffer *text)
{
    const struct slice marked_line = SLICE("\n\uFEFF");
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        bool marked = slice_starts_with(slice_skip(buffer_slice(text), i), marked_line);
        text->data[kept++] = text->data[i];
        i += marked ? marked_line.length - 1 : 0;
    }
    text->length = kept;
}

int yaml_read(const char *name, struct slice bytes, struct yaml_file *ret, struct error *err)
{
    /* The parser is left to say where a file that is not text goes wrong. */
    AUTO_BUFFER struct buffer decoded = {0};
    bool is_text = charset_decode_file(bytes, &decoded) == 0;
    drop_inner_marks(&decoded);
    struct slice text = is_text ? buffer_slice(&decoded) : bytes;

    AUTO_JSON json_t *anchors = json_object();
    struct reader reader = {.text = text, .anchors = anchors, .err = err};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)(text.data ? text.data : ""),
                                 text.length);

    struct yaml_file file = {0};
    int r = read_documents(&reader, &file);
    bool bad_syntax = reader.parser.error != YAML_NO_ERROR;
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);

    if (r < 0 && !(bad_syntax && text_is_utf8(text) && read_json(buffer_string(&decoded), &file))) {
        yaml_release(&file);
        return error_wrap(err, r, "%s:%d", name, reader.line);
    }
    *ret = file;
    return 0;
}

int yaml_read_file(const char *path, struct yaml_file *ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, MIB, &text, err);
    return r < 0 ? r : yaml_read(path, buffer_slice(&text), ret, err);
}

void yaml_release(struct yaml_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        release_document(&file->documents[i]);
    free(file->documents);
    *file = (struct yaml_file){0};
}

/* Follows the longest key that *rest starts with, since a key may itself hold dots. */
static const json_t *follow_step(const json_t *place, struct slice *rest)
{
    for (size_t length = rest->length; length > 0; length--) {
        if (length < rest->length && rest->data[length] != '.')
            continue;
        const json_t *next = json_object_getn(json_array_get(place, 1), rest->data, length);
        if (next) {
            *rest = slice_skip(*rest, length + 1);
            return next;
        }
    }
    return NULL;
}

int yaml_line(const struct yaml_document *document, const char *field)
{
    const json_t *place = document->place;
    struct slice rest = slice_of(field);
    for (const json_t *next; (next = follow_step(place, &rest));)
        place = next;
    return line_of(place);
}
