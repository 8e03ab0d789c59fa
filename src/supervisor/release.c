#include "supervisor/release.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "base/installation.h"
#include "base/text.h"
#include "sandbox/chroot.h"

static bool is_isolated(const struct supervisor_options *options)
{
    return !text_equal(json_text_at(options->settings, "isolation", NULL), "none");
}

static int open_program(const char *path, int *ret_fd, struct error *err)
{
    if (access(path, X_OK) < 0 || (*ret_fd = open(path, O_PATH | O_CLOEXEC)) < 0)
        return error_set(err, -errno, "run %s", path);
    return 0;
}

static json_t *write_order(const struct supervisor_options *options, struct error *err)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel tells it */
    const char *path = (const char *)getauxval(AT_EXECFN);
    AUTO_FREE char *folder = getcwd(NULL, 0);
    json_t *order =
        json_pack("{ss so so ss ss ss ss* ss* ss* sO* sb sb}", "version", KAON_VERSION, "path",
                  json_text(slice_of(path)), "folder", json_text(slice_of(folder ?: "/")), "data",
                  options->data_dir, "listen", options->listen, "api", options->api, "invoke",
                  options->invoke, "store", options->store, "queue", options->queue, "settings",
                  options->settings, "apiOnly", options->api_only, "quiet", options->quiet);
    if (!order)
        error_say(err, -EILSEQ, "the data folder's name and the addresses must be UTF-8");
    return order;
}

int release_open(const struct supervisor_options *options, struct release *ret, struct error *err)
{
    AUTO_CLOSE int program = -1;
    AUTO_CLOSE int supervisor = -1;
    AUTO_FREE char *supervisor_path = installation_path("kaon-supervisor");
    AUTO_FREE char *program_path = realpath("/proc/self/exe", NULL);

    /* The programs find their files by their own paths, so those must be the ones in the root. */
    bool makes_sandboxes = is_isolated(options) && !options->api_only;
    int r = makes_sandboxes && program_path ? chroot_make_real(err) : 0;
    if (r < 0)
        return error_wrap(err, r, "serve in a chroot");
    bool has_own_mounts = r > 0;
    r = open_program(has_own_mounts ? program_path : "/proc/self/exe", &program, err);
    if (r == 0)
        r = open_program(supervisor_path, &supervisor, err);
    if (r < 0)
        return r;
    json_t *order = write_order(options, err);
    if (!order)
        return -EILSEQ;
    json_object_set_new(order, "hasOwnMounts", json_boolean(has_own_mounts));
    *ret = (struct release){order, take_fd(&program), take_fd(&supervisor)};
    return 0;
}

struct supervisor_options release_options(const struct release *release)
{
    const json_t *order = release->order;
    return (struct supervisor_options){
        .data_dir = json_text_at(order, "data", NULL),
        .listen = json_text_at(order, "listen", NULL),
        .api = json_text_at(order, "api", NULL),
        .invoke = json_text_at(order, "invoke", NULL),
        .store = json_text_at(order, "store", NULL),
        .queue = json_text_at(order, "queue", NULL),
        .settings = json_at(order, "settings"),
        .api_only = json_bool_at(order, "apiOnly", false),
        .quiet = json_bool_at(order, "quiet", false),
        .has_own_mounts = json_bool_at(order, "hasOwnMounts", false),
    };
}

bool release_is_isolated(const struct release *release)
{
    struct supervisor_options options = release_options(release);
    return is_isolated(&options);
}

const char *release_version(const struct release *release)
{
    return json_text_at(release->order, "version", "");
}

const char *release_path(const struct release *release)
{
    return json_text_at(release->order, "path", "");
}

const char *release_folder(const struct release *release)
{
    return json_text_at(release->order, "folder", "/");
}

void release_inherit_place(struct release *release, const struct release *earlier)
{
    json_object_set_new(release->order, "path", json_string(release_path(earlier)));
    json_object_set_new(release->order, "folder", json_string(release_folder(earlier)));
}

json_t *release_save(const struct release *release, struct handover *handover)
{
    if (!release->order)
        return json_null();
    return json_pack("{sO so so}", "order", release->order, "program",
                     handover_pass(handover, release->program), "supervisor",
                     handover_pass(handover, release->supervisor));
}

struct release release_restore(const json_t *saved)
{
    return (struct release){
        .order = json_incref(json_at(saved, "order")),
        .program = handover_take(saved, "program"),
        .supervisor = handover_take(saved, "supervisor"),
    };
}

void release_close(struct release *release)
{
    if (!release->order)
        return;
    json_decref(take_ptr(&release->order));
    close_fd(&release->program);
    close_fd(&release->supervisor);
}
