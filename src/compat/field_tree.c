/* What is done to a foreign object's fields as a whole, before and after they are read. */
#include "base/text.h"
#include "compat/state.h"
#include "model/scalar.h"

static struct field *grow(struct foreign *owner, struct field *parent, char *key,
                          const json_t *value)
{
    struct field *field = xmalloc(sizeof *field);
    *field = (struct field){.owner = owner, .parent = parent, .value = value};
    field->key = key;

    struct field **end = &field->children;
    const char *name;
    size_t index;
    json_t *child;
    json_object_foreach((json_t *)value, name, child) {
        *end = grow(owner, field, xstrdup(name), child);
        end = &(*end)->next;
    }
    json_array_foreach(value, index, child) {
        *end = grow(owner, field, xasprintf("%zu", index), child);
        end = &(*end)->next;
    }
    return field;
}

struct field *field_tree_new(struct foreign *owner, const json_t *value)
{
    return grow(owner, NULL, xstrdup(""), value);
}

void field_tree_free(struct field *field)
{
    for (struct field *next; field; field = next) {
        next = field->next;
        field_tree_free(field->children);
        field_tree_free(field->missing);
        json_decref(field->typed);
        free(field->spelling);
        free(field->key);
        free(field);
    }
}

char *field_path(const struct field *field)
{
    if (!field->parent || !field->parent->parent)
        return xstrdup(field->key);
    AUTO_FREE char *above = field_path(field->parent);
    return xasprintf("%s.%s", above, field->key);
}

bool field_asks_for_something(const struct field *field)
{
    for (const struct field *child = field->children; child; child = child->next)
        if (field_asks_for_something(child))
            return true;
    AUTO_FREE char *text = scalar_to_text(field->value);
    return text && *text && !text_equal(text, "0") && !text_equal(text, "false");
}

void field_warn_of_unread(struct field *field)
{
    if (field->read)
        return;
    if (field->entered && field->children) {
        for (struct field *child = field->children; child; child = child->next)
            field_warn_of_unread(child);
    } else if (field_asks_for_something(field)) {
        field_warn(field, "", "is not honoured");
    }
}

/* With no translator to say what it is, quotes around a number or a boolean do not count. */
static json_t *tidy_scalar(const json_t *value)
{
    AUTO_FREE char *text = scalar_to_text(value);
    int64_t number;
    if (!text || !*text)
        return NULL;
    if (text_equal(text, "true") || text_equal(text, "false"))
        return json_boolean(text[0] == 't');
    if ((text[0] != '0' || !text[1]) && text_parse_number(slice_of(text), &number) == 0)
        return json_integer(number);
    return json_string(text);
}

json_t *field_tidy(const struct field *field)
{
    if (field->withheld)
        return NULL;
    if (field->typed)
        return json_incref(field->typed);
    if (!field->children)
        return tidy_scalar(field->value);

    AUTO_JSON json_t *tidy = json_is_array(field->value) ? json_array() : json_object();
    for (const struct field *child = field->children; child; child = child->next) {
        json_t *value = field_tidy(child);
        if (value && json_is_array(tidy))
            json_array_append_new(tidy, value);
        else if (value)
            json_object_set_new(tidy, child->spelling ? child->spelling : child->key, value);
    }
    return json_array_size(tidy) || json_object_size(tidy) ? take_ptr(&tidy) : NULL;
}
