#include "model/style.h"

#include "model/revision.h"

/* A step of the style's replaces the usual one whole; its tools are needed as well. */
static void lay_build_over(json_t *spec, json_t *overlay)
{
    if (!json_at(spec, "build"))
        json_object_set_new(spec, "build", json_object());
    json_t *build = json_at(spec, "build"), *value;
    const char *key;
    json_object_foreach(overlay, key, value) {
        json_t *usual = json_object_get(build, key);
        if (json_is_array(usual))
            json_array_extend(usual, value);
        else
            json_object_set(build, key, value);
    }
}

json_t *runtime_for_style(const json_t *runtime, const char *style)
{
    json_t *styled = json_deep_copy(runtime);
    json_t *spec = json_at(styled, "spec");
    if (!style)
        style =
            json_text_at(json_array_get(json_at(spec, "styles"), 0), "", REVISION_DEFAULT_STYLE);

    AUTO_JSON json_t *overlay = json_incref(json_object_get(json_at(spec, "byStyle"), style));
    json_object_del(spec, "byStyle");
    if (json_bool_at(overlay, "findsHandler", false))
        json_object_del(spec, "handler");
    if (json_at(overlay, "build"))
        lay_build_over(spec, json_at(overlay, "build"));
    json_object_del(overlay, "build");
    json_object_update(spec, overlay);
    return styled;
}

json_t *runtime_build_for(const json_t *styled, const json_t *spec)
{
    AUTO_JSON json_t *build = json_deep_copy(json_at(styled, "spec.build"));
    json_t *custom = json_at(build, "custom");
    const json_t *wish =
        json_object_get(json_at(spec, "build.env"), json_text_at(custom, "variable", ""));

    if (json_bool_at(spec, "build.skip", false)) {
        json_object_del(build, "dependencies");
        if (!json_bool_at(build, "compile.essential", false))
            json_object_del(build, "compile");
    } else if (json_string_length(wish) > 0) {
        json_object_del(build, "dependencies");
        json_object_set(build, "compile", custom);
    }
    bool has_steps =
        json_at(build, "libraries") || json_at(build, "dependencies") || json_at(build, "compile");
    return has_steps ? take_ptr(&build) : NULL;
}
