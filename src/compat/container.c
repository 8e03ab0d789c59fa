#include "compat/container.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/links.h"
#include "model/revision.h"

enum { LEAST_MILLICORES = 10 };

static const char *namespace_of(struct draft *function)
{
    return json_text_at(draft_object(function), "metadata.namespace", "");
}

/* Mounts */

static void add_link(struct draft *function, const char *path, const char *target,
                     struct field *cause)
{
    struct error err;
    if (text_equal(path, target))
        return;
    if (links_check_path(path, &err) < 0)
        field_warn(cause, "", "cannot be mounted at %s (%s), and is at %s", path, err.message,
                   target);
    else
        draft_set_key(function, "spec.links", path, target, cause);
}

void container_mount(struct field *name, enum kind_id kind, const char *mount_path,
                     struct draft *function)
{
    const char *given = field_required(name, "");
    if (!given)
        return;
    const char *native = foreign_native_name(field_owner(name), given);
    const char *plural = kinds[kind].plural;
    AUTO_FREE char *list = xasprintf("spec.%s", plural);
    draft_append(function, list, json_string(native), name);

    AUTO_FREE char *target = xasprintf("/%s/%s/%s", plural, namespace_of(function), native);
    AUTO_FREE char *path = mount_path
                               ? xstrdup(mount_path)
                               : xasprintf("/%s/%s/%s", plural, namespace_of(function), given);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    add_link(function, path, target, name);
}

static void read_mount(struct field *mount, struct field *pod, struct draft *function)
{
    const char *name = field_text(mount, "name", "");
    const char *path = field_text(mount, "mountPath", NULL);
    FIELD_FOR_ITEMS(volume, pod, "volumes") {
        bool is_secret = field_has(volume, "secret");
        if (!text_equal(field_text(volume, "name", NULL), name) ||
            (!is_secret && !field_has(volume, "configMap")) || field_has(mount, "subPath"))
            continue;
        container_mount(field_at(volume, is_secret ? "secret.secretName" : "configMap.name"),
                        is_secret ? KIND_SECRET : KIND_CONFIG, path, function);
        field_skip(mount, "readOnly");
        return;
    }
    field_warn(mount, "", "is not honoured: only whole Secrets and ConfigMaps can be mounted");
}

/* Variables */

/* A ConfigMap's texts by key, whether it is given or stored. The caller owns them. */
static json_t *values_of(struct field *name, struct draft *function)
{
    const char *wanted = field_text(name, "", "");
    const struct foreign *config_map = foreign_find(field_owner(name), &platform_kubernetes,
                                                    "ConfigMap", namespace_of(function), wanted);
    if (!config_map)
        return NULL;
    if (!config_map->given)
        return json_incref(json_at(config_map->stored, "spec.data"));
    json_t *values = json_object();
    FIELD_FOR_MEMBERS(member, config_map->root, "data")
        json_object_set_new(values, field_key(member), json_string(field_text(member, "", "")));
    return values;
}

/* Whoever can read a function can read its variables. */
static void decline_secret(struct field *reference, struct draft *function)
{
    container_mount(field_at(reference, "name"), KIND_SECRET, NULL, function);
    field_warn(reference, "",
               "is not honoured: a secret cannot be a variable; read the files in /secrets/%s/%s",
               namespace_of(function), field_text(reference, "name", ""));
}

static void read_variable(struct field *variable, struct draft *function, const char *path)
{
    const char *name = field_required(variable, "name");
    struct field *source = field_at(variable, "valueFrom");
    if (!name)
        return;

    if (!field_has(source, "")) {
        draft_set_key(function, path, name, field_text(variable, "value", ""), variable);
    } else if (field_has(source, "secretKeyRef")) {
        decline_secret(field_at(source, "secretKeyRef"), function);
    } else if (field_has(source, "configMapKeyRef")) {
        struct field *reference = field_at(source, "configMapKeyRef");
        AUTO_JSON json_t *values = values_of(field_at(reference, "name"), function);
        const json_t *value = json_object_get(values, field_text(reference, "key", ""));
        draft_set_key(function, path, name, json_string_value(value), variable);
        if (!field_bool(reference, "optional", false) && !value)
            field_warn(reference, "", "is not honoured: no such ConfigMap and key were imported");
    } else if (text_equal(field_text(source, "fieldRef.fieldPath", NULL), "metadata.namespace")) {
        draft_set_key(function, path, name, namespace_of(function), variable);
        field_skip(source, "");
    } else {
        field_warn(source, "", "is not honoured: %s is not set", name);
    }
}

static void read_all_variables(struct field *source, struct draft *function, const char *path)
{
    const char *prefix = field_text(source, "prefix", "");
    if (field_has(source, "secretRef"))
        decline_secret(field_at(source, "secretRef"), function);
    if (!field_has(source, "configMapRef"))
        return;

    AUTO_JSON json_t *values = values_of(field_at(source, "configMapRef.name"), function);
    if (!field_bool(source, "configMapRef.optional", false) && !values)
        field_warn(source, "configMapRef", "is not honoured: no such ConfigMap was imported");
    const char *key;
    json_t *value;
    json_object_foreach(values, key, value) {
        AUTO_FREE char *name = xasprintf("%s%s", prefix, key);
        draft_set_key(function, path, name, json_string_value(value), source);
    }
}

void container_read_variables(struct field *holder, struct draft *function, const char *path)
{
    FIELD_FOR_ITEMS(source, holder, "envFrom")
        read_all_variables(source, function, path);
    FIELD_FOR_ITEMS(variable, holder, "env")
        read_variable(variable, function, path);
}

/* Resources */

/* An instance has a limit and no reservation, so a request matters only if it is above the limit
 * that would hold. Returns the field that says what that is to be. */
static struct field *choose_amount(struct field *resources, const char *name, int64_t usual,
                                   int64_t (*read)(struct field *from, const char *path))
{
    struct field *limit = field_at(field_at(resources, "limits"), name);
    struct field *request = field_at(field_at(resources, "requests"), name);
    int64_t limited = read(limit, ""), requested = read(request, "");
    if (!limited && requested > usual) {
        field_notice(request, "", "is also the limit, since every instance has one");
        return request;
    }
    if (requested != limited)
        field_decline(request, "", "instances have limits, and reserve nothing");
    return limit;
}

void container_read_resources(struct field *resources, struct draft *function)
{
    struct revision usual = revision_read(draft_object(function));
    struct field *memory = choose_amount(resources, "memory", usual.memory, field_bytes);
    int64_t bytes = field_bytes(memory, "");
    if (bytes % MIB)
        draft_set(function, "spec.memory", json_integer(bytes), memory);
    else if (bytes)
        draft_set(function, "spec.memory", json_sprintf("%" PRId64 "Mi", bytes / MIB), memory);

    struct field *cpu = choose_amount(resources, "cpu", usual.millicores, field_millicores);
    int64_t millicores = field_millicores(cpu, "");
    if (millicores)
        draft_set(function, "spec.cpu",
                  json_sprintf("%" PRId64 "m", MAX(millicores, LEAST_MILLICORES)), cpu);
}

void container_read(struct field *container, struct field *pod, struct draft *function)
{
    field_skip(container, "name");
    container_read_variables(container, function, "spec.env");
    container_read_resources(field_at(container, "resources"), function);
    FIELD_FOR_ITEMS(mount, container, "volumeMounts")
        read_mount(mount, pod, function);
}

void container_read_pod(struct field *pod, struct draft *function)
{
    container_read(field_at(pod, "containers.0"), pod, function);
}
