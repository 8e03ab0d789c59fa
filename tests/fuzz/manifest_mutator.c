/* manifest_mutator.c: changes a manifest value by value. Most changes of bytes only break the YAML,
 * and so never reach a schema. */
#include "fuzz.h"
#include "model/yaml.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room) __attribute__((weak));

/* Lists each place that holds a value, as [collection, key or index, value]. */
static void list_places(json_t *collection, json_t *places)
{
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach(collection, key, value) {
        json_array_append_new(places, json_pack("[OsO]", collection, key, value));
        list_places(value, places);
    }
    json_array_foreach(collection, index, value) {
        json_array_append_new(places, json_pack("[OIO]", collection, (json_int_t)index, value));
        list_places(value, places);
    }
}

static json_t *pick(const json_t *list, unsigned *seed)
{
    return json_array_get(list, (size_t)rand_r(seed) % json_array_size(list));
}

static json_t *mutate_text(const json_t *value)
{
    char text[512];
    size_t length = MIN(json_string_length(value), sizeof text);
    memcpy(text, json_string_value(value) ?: "", length);
    return json_text((struct slice){text, LLVMFuzzerMutate((uint8_t *)text, length, sizeof text)});
}

static json_t *make_odd_value(unsigned *seed)
{
    AUTO_JSON json_t *values = json_pack("[n b b i i i I I f f s [] {} [n] [[]] [{}]]", 0, 1, 0, 1,
                                         -1, INT64_MAX, INT64_MIN, 0.5, 1e300, "");
    return json_incref(pick(values, seed));
}

/* Takes value. */
static void put(json_t *collection, const json_t *key, json_t *value)
{
    if (json_is_object(collection))
        json_object_set_new(collection, json_string_value(key) ?: "", value);
    else if (json_is_integer(key))
        json_array_set_new(collection, (size_t)json_integer_value(key), value);
    else
        json_array_append_new(collection, value);
}

static void mutate_place(json_t *documents, unsigned *seed)
{
    enum { ODD_VALUE, OTHER_VALUE, OTHER_MEMBER, NEW_MEMBER, NEW_TEXT, WAYS = NEW_TEXT + 2 };
    AUTO_JSON json_t *places = json_array();
    list_places(documents, places);
    const json_t *place = pick(places, seed), *other = pick(places, seed);
    json_t *collection = json_array_get(place, 0), *key = json_array_get(place, 1);

    int way = rand_r(seed) % WAYS;
    if (way == ODD_VALUE) {
        put(collection, key, make_odd_value(seed));
    } else if (way == OTHER_VALUE) {
        put(collection, key, json_deep_copy(json_array_get(other, 2)));
    } else if (way == OTHER_MEMBER) {
        put(collection, json_array_get(other, 1), json_deep_copy(json_array_get(other, 2)));
    } else if (way == NEW_MEMBER) {
        AUTO_JSON json_t *name = mutate_text(NULL);
        put(collection, name, json_deep_copy(json_array_get(other, 2)));
    } else {
        put(collection, key, mutate_text(json_array_get(place, 2)));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (rand_r(&seed) % 4 == 0 ||
        yaml_read("", (struct slice){(const char *)data, size}, &file, &err) < 0 || !file.count)
        return LLVMFuzzerMutate(data, size, room);

    AUTO_JSON json_t *documents = json_array();
    for (size_t i = 0; i < file.count; i++)
        json_array_append(documents, file.documents[i].value);
    mutate_place(documents, &seed);

    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < json_array_size(documents); i++) {
        buffer_append(&text, SLICE("---\n"));
        yaml_append(&text, json_array_get(documents, i));
    }
    size = MIN(text.length, room);
    memcpy(data, buffer_string(&text), size);
    return size;
}
