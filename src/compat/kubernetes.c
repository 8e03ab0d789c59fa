/* Kubernetes's own Secrets and ConfigMaps. */
#include "compat/kubernetes.h"

#include <ctype.h>

#include "base/encoding.h"
#include "base/text.h"
#include "compat/state.h"

bool field_base64(struct field *from, const char *path, struct buffer *out)
{
    AUTO_BUFFER struct buffer joined = {0};
    for (const char *letter = field_text(from, path, ""); *letter; letter++)
        if (!isspace((unsigned char)*letter))
            buffer_append_byte(&joined, *letter);
    if (base64_decode(slice_of(buffer_string(&joined)), out) == 0)
        return true;
    field_fault(from, path, "must be base64");
    return false;
}

const char *kubernetes_secret_value(const struct foreign *secret, const char *key)
{
    const char *text =
        field_text(field_member(field_at(secret->root, "stringData"), key), "", NULL);
    AUTO_BUFFER struct buffer bytes = {0};
    if (text || !field_base64(field_member(field_at(secret->root, "data"), key), "", &bytes))
        return text;
    bool is_text = bytes.length && text_is_utf8(buffer_slice(&bytes));
    return is_text ? import_keep(secret->import, buffer_string(&bytes)) : NULL;
}

static void read_texts(struct field *map, struct draft *draft)
{
    field_withhold(map, "");
    FIELD_FOR_MEMBERS(member, map, "") {
        json_object_del(json_at(draft_object(draft), "spec.binaryData"), field_key(member));
        draft_set_key(draft, "spec.data", field_key(member), field_text(member, "", ""), member);
    }
}

static void read_encoded(struct field *map, struct draft *draft)
{
    field_withhold(map, "");
    FIELD_FOR_MEMBERS(member, map, "") {
        AUTO_BUFFER struct buffer bytes = {0};
        if (!field_base64(member, "", &bytes))
            continue;
        if (text_is_utf8(buffer_slice(&bytes))) {
            draft_set_key(draft, "spec.data", field_key(member), buffer_string(&bytes), member);
            continue;
        }
        AUTO_FREE char *encoded = base64_encode(buffer_slice(&bytes));
        draft_set_key(draft, "spec.binaryData", field_key(member), encoded, member);
    }
}

static struct draft *start_values(struct foreign *foreign, enum kind_id kind)
{
    /* Without this, a Secret that has been emptied would keep its values. */
    struct draft *draft = draft_new(foreign, kind, NULL);
    draft_set(draft, "spec.data", json_object(), field_at(foreign->root, "data"));
    return draft;
}

static void translate_secret(struct foreign *secret)
{
    struct draft *draft = start_values(secret, KIND_SECRET);
    read_encoded(field_at(secret->root, "data"), draft);
    read_texts(field_at(secret->root, "stringData"), draft);

    /* The other types only say which keys must be there. */
    if (text_equal(field_text(secret->root, "type", NULL), "kubernetes.io/service-account-token"))
        field_decline(secret->root, "type", "nothing here fills in a token");
}

static void translate_config_map(struct foreign *config_map)
{
    struct draft *draft = start_values(config_map, KIND_CONFIG);
    read_encoded(field_at(config_map->root, "binaryData"), draft);
    read_texts(field_at(config_map->root, "data"), draft);
}

const struct platform platform_kubernetes = {
    .name = "kubernetes",
    .group = "",
    .kinds =
        (const struct foreign_kind[]){
            {"Secret", translate_secret},
            {"ConfigMap", translate_config_map},
            {0},
        },
};
