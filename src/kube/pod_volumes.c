#include "kube/pod_volumes.h"

#include "base/fs.h"
#include "model/pod.h"

static const struct pod_volume function_volumes[] = {
    {KUBE_VOLUME("tools"), POD_TOOLS, false, {WRITES, READS, READS}},
    {KUBE_VOLUME("libraries"), POD_LIBRARIES, false, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("code"), POD_CODE, false, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("secrets"), POD_SECRETS, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("configs"), POD_CONFIGS, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("shared"), POD_SHARED, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("state"), POD_STATE, false, {HIDDEN, WRITES, HIDDEN}},
    {KUBE_VOLUME("tmp"), "/tmp", true, {HIDDEN, HIDDEN, WRITES}},
    {0},
};

/* The builder adds the one that a step writes to. */
static const struct pod_volume build_volumes[] = {
    {KUBE_VOLUME("tools"), POD_TOOLS, false, {WRITES, READS, READS}},
    {KUBE_VOLUME("shared"), POD_SHARED, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("secrets"), POD_SECRETS, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("state"), POD_STATE, false, {HIDDEN, WRITES, HIDDEN}},
    {0},
};

static const struct pod_volume image_volumes[] = {
    {KUBE_VOLUME("secrets"), POD_SECRETS, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("configs"), POD_CONFIGS, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("shared"), POD_SHARED, true, {HIDDEN, WRITES, READS}},
    {KUBE_VOLUME("state"), POD_STATE, false, {HIDDEN, WRITES, HIDDEN}},
    {KUBE_VOLUME("tmp"), "/tmp", true, {HIDDEN, HIDDEN, WRITES}},
    {0},
};

const struct pod_volume *pod_volumes_of(const struct pod_order *order)
{
    if (order->image)
        return image_volumes;
    return order->purpose == POD_FOR_BUILD ? build_volumes : function_volumes;
}

/* One volume can be mounted inside another. */
static const struct pod_volume *volume_holding(const struct pod_order *order, const char *path)
{
    const struct pod_volume *innermost = NULL;
    for (const struct pod_volume *volume = pod_volumes_of(order); volume->name; volume++)
        if (fs_path_within(path, volume->path) &&
            (!innermost || fs_path_within(volume->path, innermost->path)))
            innermost = volume;
    return innermost;
}

static int check_clear_of(const char *path, const char *mounted, struct error *err)
{
    if (mounted && (fs_path_within(path, mounted) || fs_path_within(mounted, path)))
        return error_say(err, -EINVAL, "the link %s overlaps %s, where the runtime has a volume",
                         path, mounted);
    return 0;
}

static int check_link(const struct pod_order *order, const char *path, const char *target,
                      struct error *err)
{
    if (!volume_holding(order, target))
        return error_say(err, -EINVAL, "the link %s leads to %s, which a ready-made image lacks",
                         path, target);
    const json_t *mounts = json_at(pod_order_wishes(order), "volumeMounts");
    int r = check_clear_of(path, json_text_at(pod_order_sidecar(order), "folder", NULL), err);
    for (size_t i = 0; r == 0 && i < json_array_size(mounts); i++)
        r = check_clear_of(path, json_text_at(json_array_get(mounts, i), "mountPath", NULL), err);
    return r;
}

int pod_volumes_check_links(const struct pod_order *order, struct error *err)
{
    int r = 0;
    const char *path;
    json_t *target;
    json_object_foreach(order->links, path, target)
        r = r < 0 ? r : check_link(order, path, json_string_value(target), err);
    return r;
}

void pod_volumes_mount_links(const struct pod_order *order, json_t *mounts)
{
    const char *path;
    json_t *target;
    json_object_foreach(order->links, path, target) {
        const struct pod_volume *volume = volume_holding(order, json_string_value(target));
        const char *rest = json_string_value(target) + strlen(volume->path);
        json_array_append_new(mounts,
                              json_pack("{ss ss ss* sb}", "name", volume->name, "mountPath", path,
                                        "subPath", *rest ? rest + 1 : NULL, "readOnly", true));
    }
}
