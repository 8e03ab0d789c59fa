/* An Environment is kept as a Config, which says what was chosen to run its functions. One whose
 * image tells of no language also becomes a Runtime, which runs that image. */
#include <inttypes.h>

#include "base/text.h"
#include "compat/container.h"
#include "compat/fission/fission.h"
#include "model/image.h"

#define PART "environment"

enum { LATEST_VERSION = 3, USUAL_POOL_SIZE = 3, USUAL_GRACE_PERIOD = 90 };

static struct field *spec_of(const struct foreign *environment)
{
    return field_at(environment->root, "spec");
}

static const char *own_runtime(const struct foreign *environment)
{
    AUTO_FREE char *name = xasprintf("%s-" PART, environment->name);
    return foreign_native_name(environment, name);
}

/* What a command line chose holds until specs say otherwise, or the image changes. */
static bool keeps_choice(struct foreign *environment)
{
    if (environment->origin.file)
        return false;
    AUTO_JSON json_t *before = import_original(environment->stored);
    return text_equal(json_text_at(before, "spec.runtime.image", NULL),
                      field_text(spec_of(environment), "runtime.image", NULL));
}

static struct language choose_language(struct foreign *environment)
{
    struct field *image = field_at(spec_of(environment), "runtime.image");
    field_required(image, "");
    const char *kept = json_text_at(environment->stored, "spec.data.runtime", NULL);
    if (kept && !language_override(image, environment->name) && keeps_choice(environment))
        return language_of_runtime(environment, kept);

    struct language language = language_guess(image, environment->name, FISSION_STYLE);
    if (!language.runtime || text_equal(language.runtime, IMAGE_RUNTIME))
        return (struct language){own_runtime(environment), ""};
    return language;
}

/* FastAPI's environment calls its functions in another way than Python's usual one. */
static const char *style_for(struct field *hint, struct language language)
{
    bool is_fastapi = strcasestr(field_text(hint, "", ""), "fastapi");
    return is_fastapi && text_equal(language.extension, ".py") ? FISSION_STYLE "-fastapi"
                                                               : FISSION_STYLE;
}

static struct fission_environment describe(struct foreign *foreign)
{
    struct language language = choose_language(foreign);
    int64_t version = field_int(spec_of(foreign), "version", 0);
    if (version < 0 || version > LATEST_VERSION)
        field_fault(spec_of(foreign), "version", "must be 1, 2 or 3");
    return (struct fission_environment){
        .foreign = foreign,
        .language = language,
        .style = style_for(field_at(spec_of(foreign), "runtime.image"), language),
        .own_image = text_equal(language.runtime, own_runtime(foreign)),
        .version = version ? version : LATEST_VERSION,
        .keeps_archive = field_bool(spec_of(foreign), "keeparchive", false),
    };
}

struct fission_environment fission_environment_of(struct field *reference)
{
    struct foreign *foreign = fission_follow(reference, "Environment");
    if (foreign)
        return describe(foreign);

    /* Many projects make theirs with a command, and keep it out of their specs. */
    struct field *name = field_at(reference, "name");
    struct language language = language_guess(name, NULL, FISSION_STYLE);
    return (struct fission_environment){
        .language = language, .style = style_for(name, language), .version = LATEST_VERSION};
}

bool fission_environment_has_changed(struct foreign *environment)
{
    return foreign_has_changed(environment) ||
           !text_equal(choose_language(environment).runtime,
                       json_text_at(environment->stored, "spec.data.runtime", NULL));
}

void fission_environment_furnish(const struct fission_environment *environment,
                                 struct draft *function)
{
    if (!environment->foreign)
        return;
    struct field *spec = spec_of(environment->foreign), *pod = field_at(spec, "runtime.podspec");
    container_read_resources(field_at(spec, "resources"), function);
    container_read(field_at(spec, "runtime.container"), pod, function);
    container_read_pod(pod, function);

    /* Those are the Runtime's, so that its functions can share a pool. */
    if (environment->own_image)
        json_object_del(json_at(draft_object(function), "spec"), "env");
}

void fission_environment_furnish_build(const struct fission_environment *environment,
                                       struct draft *function)
{
    if (!environment->foreign)
        return;
    struct field *builder = field_at(spec_of(environment->foreign), "builder");
    field_skip(builder, "container.name");
    field_skip(builder, "podspec.containers.0.name");
    container_read_variables(field_at(builder, "container"), function, "spec.build.env");
    container_read_variables(field_at(builder, "podspec.containers.0"), function, "spec.build.env");
    fission_set_build_command(field_at(builder, "command"), function);
}

static void copy_words(struct field *words, struct draft *runtime, const char *path)
{
    FIELD_FOR_ITEMS(word, words, "")
        draft_append(runtime, path, json_string(field_text(word, "", "")), word);
}

static void draft_sidecar(struct field *spec, struct draft *runtime)
{
    struct field *container = field_at(spec, "runtime.container");
    draft_set(runtime, "spec.run.sidecar",
              json_pack("{ss ss s[sss]}", "image", field_text(spec, "runtime.image", ""), "folder",
                        "/userfunc", "hosts", "router.fission", "router.fission.svc",
                        "router.fission.svc.cluster.local"),
              field_at(spec, "runtime.image"));
    container_read_variables(container, runtime, "spec.run.sidecar.env");
    container_read_variables(field_at(spec, "runtime.podspec.containers.0"), runtime,
                             "spec.run.sidecar.env");
    copy_words(field_at(container, "command"), runtime, "spec.run.sidecar.command");
    copy_words(field_at(container, "args"), runtime, "spec.run.sidecar.args");
}

static void draft_runtime(const struct fission_environment *environment)
{
    struct field *spec = spec_of(environment->foreign);
    struct draft *runtime = draft_new(environment->foreign, KIND_RUNTIME, PART);
    draft_set(runtime, "spec",
              json_pack("{s[s] si s{s{sb}} s{ss s[so]}}", "styles", FISSION_STYLE, "concurrency", 1,
                        "byStyle", FISSION_STYLE, "findsHandler", true, "run", "files", "fission",
                        "command", "{runtime}/environment",
                        json_sprintf("--version=%" PRId64, environment->version)),
              NULL);
    if (text_equal(field_text(spec, "allowedFunctionsPerContainer", NULL), "infinite"))
        draft_append(runtime, "spec.run.command", json_string("--by-uid"), NULL);
    draft_sidecar(spec, runtime);
    const char *builder = field_text(spec, "builder.image", NULL);
    if (builder)
        draft_set(runtime, "spec.build",
                  json_pack("{ss s{s[ss]}}", "image", builder, "compile", "command", "sh",
                            "{runtime}/fission-build/run"),
                  field_at(spec, "builder.image"));

    /* Secrets that variables refer to are for each function to mount. */
    json_object_del(json_at(draft_object(runtime), "spec"), "secrets");
    json_object_del(json_at(draft_object(runtime), "spec"), "links");

    int64_t size = field_int(spec, "poolsize", USUAL_POOL_SIZE);
    size = environment->version < LATEST_VERSION ? USUAL_POOL_SIZE : size;
    draft_set(runtime, "spec.pool", json_pack("{sI sI}", "min", size, "max", MAX(size, 1)),
              field_at(spec, "poolsize"));
    field_warn(spec, "runtime.image",
               "its name tells of no language, so the image itself is run, which takes a cluster; "
               "or name a runtime with --runtime-for %s=RUNTIME",
               environment->foreign->name);
}

/* Fission's own are named like python-env and go-builder-1.16. */
static void check_stock_image(struct field *image, const char *mark, const char *runtime)
{
    const char *text = field_text(image, "", NULL);
    AUTO_FREE char *name = xasprintf("%.*s", SLICE_ARGS(image_short_name(text ? text : "")));
    if (text && !strstr(name, mark))
        field_warn(image, "", "the runtime %s stands in for %s, and lacks what that image adds",
                   runtime, text);
}

static void check_stand_in(const struct fission_environment *environment)
{
    struct field *spec = spec_of(environment->foreign);
    check_stock_image(field_at(spec, "runtime.image"), "-env", environment->language.runtime);
    check_stock_image(field_at(spec, "builder.image"), "-builder", environment->language.runtime);
    field_skip_if(spec, "allowedFunctionsPerContainer", "single");
    if (field_int(spec, "poolsize", USUAL_POOL_SIZE) != USUAL_POOL_SIZE)
        field_decline(spec, "poolsize", "the pool is the Runtime's, and is shared");
}

void fission_translate_environment(struct foreign *foreign)
{
    struct fission_environment environment = describe(foreign);
    struct draft *config = draft_new(foreign, KIND_CONFIG, PART);
    draft_set_text(config, "spec.data.runtime", environment.language.runtime, NULL);

    /* So that all is read and checked, whether or not a function comes with it. */
    struct draft *scratch = draft_new_scratch(foreign);
    fission_environment_furnish(&environment, scratch);
    fission_environment_furnish_build(&environment, scratch);
    if (field_int(spec_of(foreign), "terminationGracePeriod", 0) != USUAL_GRACE_PERIOD)
        field_decline(spec_of(foreign), "terminationGracePeriod",
                      "an instance ends when its calls have");

    if (environment.own_image)
        draft_runtime(&environment);
    else
        check_stand_in(&environment);
}
