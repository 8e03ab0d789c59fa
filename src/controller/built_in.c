#include "controller/built_in.h"

#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/runtimes.h"
#include "controller/trigger_types.h"
#include "model/yaml.h"

int built_in_read(const char *path, enum kind_id kind, json_t **ret, struct error *err)
{
    AUTO_YAML struct yaml_file file = {0};
    int r = yaml_read_file(path, &file, err);
    if (r < 0)
        return r;
    if (file.count != 1 ||
        !text_equal(json_text_at(file.documents->value, "kind", ""), kinds[kind].name))
        return error_say(err, -EINVAL, "%s must hold one %s", path, kinds[kind].name);

    struct fault fault;
    if (kind_check_object(file.documents->value, OBJECT_FROM_API, ret, &fault) < 0)
        return error_say(err, -EINVAL, "%s:%d: %s", path, yaml_line(file.documents, fault.field),
                         fault.error.message);
    return 0;
}

bool built_in_is(const json_t *object)
{
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    if (kind == &kinds[KIND_TRIGGER_TYPE])
        return json_at(object, "status.installed") != NULL;
    return kind == &kinds[KIND_RUNTIME] && runtimes_is_built_in(object);
}

struct step {
    struct installation *installation;
    char *failure;
};

static void await_steps(struct installation *installation)
{
    /* One is the pass itself. */
    while (!installation->done && installation->pending > 1)
        uv_run(installation->controller->role->loop, UV_RUN_ONCE);
}

void built_in_end_step(struct installation *installation, const struct store_result *result,
                       const char *failure)
{
    if (call_status_of(result->code) == 503) {
        installation->was_interrupted = true;
        installation->error = result->error;
    } else if (result->code < 0) {
        log_warning("%s: %s", failure, result->error.message);
    }
    if (--installation->pending == 0 && installation->done)
        installation->done(installation);
}

static void on_stored(struct store_result *result, void *arg)
{
    AUTO_FREE struct step *step = arg;
    built_in_end_step(step->installation, result, step->failure);
    free(step->failure);
}

void built_in_store(struct installation *installation, json_t *object, edit_plan_fn *plan,
                    const char *failure)
{
    if (installation->was_interrupted)
        return;
    struct step *step = xmalloc(sizeof *step);
    *step = (struct step){installation, xstrdup(failure)};
    bool is_first = installation->pending++ == 1;
    struct own_edit edit = {object, plan, installation->only_adds, on_stored, step};
    edit_submit(installation->controller, &edit);
    /* One at a time takes the least memory. A step that another began is waited for with it. */
    if (is_first)
        await_steps(installation);
}

int built_in_install(struct installation *installation, struct error *err)
{
    AUTO_FREE char *runtimes = installation_path("runtimes");
    installation->pending = 1;
    int r = runtimes_install(installation, runtimes, err);
    if (r == 0)
        r = trigger_types_install(installation, err);
    await_steps(installation);
    built_in_end_step(installation, &(struct store_result){0}, "");
    return r;
}
