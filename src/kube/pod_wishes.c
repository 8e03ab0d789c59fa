#include "kube/pod_wishes.h"

#include "base/text.h"
#include "kube/pod_volumes.h"

#define OUR_VOLUMES KUBE_VOLUME("")
#define OUR_LABELS "kaon/"
#define APPARMOR_ANNOTATIONS "container.apparmor.security.beta.kubernetes.io/"

static bool starts_with(const char *text, const char *prefix)
{
    return slice_starts_with(slice_of(text), slice_of(prefix));
}

/* Those of the "restricted" Pod Security level. */
static bool is_allowed_source(const char *source)
{
    static const char *const sources[] = {
        "configMap", "csi",    "downwardAPI",           "emptyDir", "ephemeral",
        "image",     "secret", "persistentVolumeClaim", "projected"};
    for (size_t i = 0; i < ARRAY_LEN(sources); i++)
        if (text_equal(source, sources[i]))
            return true;
    return false;
}

static int check_volume(json_t *volume, struct error *err)
{
    const char *name = json_text_at(volume, "name", NULL);
    if (!name || starts_with(name, OUR_VOLUMES))
        return error_say(err, -EINVAL, "each volume needs a name that does not begin with %s",
                         OUR_VOLUMES);

    const char *key;
    json_t *value;
    json_object_foreach(volume, key, value)
        if (!text_equal(key, "name") && !is_allowed_source(key))
            return error_say(err, -EINVAL,
                             "the volume %s is of the kind %s, which a restricted pod cannot have; "
                             "use a persistentVolumeClaim",
                             name, key);

    const json_t *projections = json_at(volume, "projected.sources");
    for (size_t i = 0; i < json_array_size(projections); i++)
        if (json_at(json_array_get(projections, i), "serviceAccountToken"))
            return error_say(err, -EINVAL,
                             "the volume %s holds a service-account token, which no function gets",
                             name);
    return 0;
}

static int check_mount(const struct pod_order *order, const json_t *mount, struct error *err)
{
    if (starts_with(json_text_at(mount, "name", ""), OUR_VOLUMES))
        return error_say(err, -EINVAL, "volumeMounts may name only the Runtime's own volumes");

    const char *path = json_text_at(mount, "mountPath", "");
    for (const struct pod_volume *volume = pod_volumes_of(order); volume->name; volume++)
        if (text_equal(path, volume->path))
            return error_say(err, -EINVAL, "no volume can be mounted at %s, which Kaon uses", path);
    return 0;
}

static int check_keys(json_t *map, const char *forbidden, struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach(map, key, value)
        if (starts_with(key, forbidden))
            return error_say(err, -EINVAL, "%s is not for a Runtime to set", key);
    return 0;
}

static int check_shapes(const json_t *wishes, struct error *err)
{
    static const char *const lists[] = {"volumes", "volumeMounts", "imagePullSecrets"};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        if (json_at(wishes, lists[i]) && !json_is_array(json_at(wishes, lists[i])))
            return error_say(err, -EINVAL, "%s must be a list", lists[i]);

    static const char *const maps[] = {"resources", "resources.limits", "resources.requests"};
    for (size_t i = 0; i < ARRAY_LEN(maps); i++)
        if (json_at(wishes, maps[i]) && !json_is_object(json_at(wishes, maps[i])))
            return error_say(err, -EINVAL, "%s must be a map", maps[i]);
    return 0;
}

int pod_wishes_check(const struct pod_order *order, struct error *err)
{
    const json_t *wishes = pod_order_wishes(order);
    const json_t *volumes = json_at(wishes, "volumes");
    const json_t *mounts = json_at(wishes, "volumeMounts");

    int r = check_shapes(wishes, err);
    if (r == 0)
        r = check_keys(json_at(wishes, "labels"), OUR_LABELS, err);
    if (r == 0)
        r = check_keys(json_at(wishes, "annotations"), APPARMOR_ANNOTATIONS, err);
    for (size_t i = 0; r == 0 && i < json_array_size(volumes); i++)
        r = check_volume(json_array_get(volumes, i), err);
    for (size_t i = 0; r == 0 && i < json_array_size(mounts); i++)
        r = check_mount(order, json_array_get(mounts, i), err);
    return r;
}
