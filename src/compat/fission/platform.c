#include "compat/fission/fission.h"

struct foreign *fission_follow(struct field *reference, const char *kind)
{
    const struct foreign *owner = field_owner(reference);
    const char *name = field_text(reference, "name", "");
    const char *namespace = field_text(reference, "namespace", owner->namespace);
    field_skip(reference, "resourceversion");
    struct foreign *found = foreign_find(owner, &platform_fission, kind, namespace, name);
    return found ? found : foreign_find(owner, &platform_fission, kind, owner->namespace, name);
}

const struct platform platform_fission = {
    .name = "fission",
    .group = "fission.io",
    .kinds =
        (const struct foreign_kind[]){
            {"DeploymentConfig", fission_translate_deployment, .flat = true},
            {"ArchiveUploadSpec", fission_translate_archive, .flat = true},
            {"Environment", fission_translate_environment, .suffix = "fission"},
            {"Package", fission_translate_package, .suffix = "fission"},
            {"Function", fission_translate_function, fission_function_is_affected},
            {"HTTPTrigger", fission_translate_route, .suffix = "route",
             .settle = fission_trigger_settle},
            {"TimeTrigger", fission_translate_timer, .suffix = "timer",
             .settle = fission_trigger_settle},
            {"MessageQueueTrigger", fission_translate_queue, .suffix = "queue",
             .settle = fission_trigger_settle},
            {"KubernetesWatchTrigger", fission_translate_watch, .suffix = "watch",
             .settle = fission_trigger_settle},
            {0},
        },
};
