#include "model/revision.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/scalar.h"

const char *const build_phase_names[] = {"Queued", "Running",   "Succeeded",
                                         "Failed", "Cancelled", NULL};

enum build_phase revision_build_phase(const json_t *object)
{
    const char *phase = json_text_at(object, "status.build.phase", NULL);
    for (int i = 0; build_phase_names[i]; i++)
        if (text_equal(phase, build_phase_names[i]))
            return BUILD_QUEUED + i;
    return BUILD_NOT_NEEDED;
}

struct revision revision_read(const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    const json_t *build = json_at(object, "status.build");
    return (struct revision){
        .object = object,
        .namespace = json_text_at(object, "metadata.namespace", ""),
        .function = json_text_at(spec, "function", ""),
        .function_uid = json_text_at(spec, "functionUid", ""),
        .number = json_int_at(spec, "number", 0),
        .runtime = json_text_at(spec, "runtime", ""),
        .digest = json_text_at(build, "digest", json_text_at(spec, "source.digest", "")),
        .layer = json_text_at(build, "dependencies.digest", NULL),
        .layer_folder = json_text_at(build, "dependencies.folder", NULL),
        .libraries = json_text_at(build, "libraries.digest", NULL),
        .image = image_read(json_at(spec, "source")),
        .handler = json_text_at(spec, "handler", ""),
        .style = json_text_at(spec, "style", REVISION_DEFAULT_STYLE),
        .env = json_at(spec, "env"),
        .secrets = json_at(spec, "secrets"),
        .configs = json_at(spec, "configs"),
        .signatures = json_at(object, "status.signatures"),
        .network = json_text_at(spec, "network", NULL),
        .timeout_ms = scalar_amount_at(spec, "timeout", duration_parse, 30 * SECOND_MS),
        .load_timeout_ms = scalar_amount_at(spec, "loadTimeout", duration_parse, MINUTE_MS),
        .memory = scalar_amount_at(spec, "memory", size_parse, 256 * MIB),
        .millicores = scalar_amount_at(spec, "cpu", cpu_parse, 1000),
        .processes = json_int_at(spec, "processes", 256),
        .fork = json_bool_at(spec, "fork", true),
    };
}
