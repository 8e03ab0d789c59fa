#include "pod/move_in.h"

#include <fcntl.h>

#include "base/work.h"
#include "model/pod_setup.h"
#include "pod/code.h"
#include "sandbox/private_files.h"

struct move {
    struct code_bundles bundles;
    json_t *files;
    int result;
    struct error err;
    move_in_fn *done;
    void *arg;
};

static int put_in_place(const struct move *move, struct error *err)
{
    AUTO_FREE char *code = pod_path(POD_CODE);
    AUTO_FREE char *libraries = pod_path(POD_LIBRARIES);
    int r = code_unpack(&move->bundles, code, libraries, err);
    if (r < 0)
        return error_wrap(err, r, "the code was not loaded");

    AUTO_FREE char *path = pod_path("/");
    AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return error_set(err, -errno, "open %s", path);
    return private_files_write(root, move->files, PRIVATE_TO_POD, err);
}

static void run(void *arg)
{
    struct move *move = arg;
    move->result = put_in_place(move, &move->err);
}

static void finish(void *arg)
{
    AUTO_FREE struct move *move = arg;
    move->done(move->result < 0 ? &move->err : NULL, move->arg);
}

bool move_in(uv_loop_t *loop, const struct inbox *inbox, const json_t *order, move_in_fn *done,
             void *arg)
{
    const char *layer = json_text_at(order, "layer.digest", NULL);
    const char *libraries = json_text_at(order, "librariesDigest", NULL);
    struct code_bundles bundles = {
        .code = inbox_find(inbox, json_text_at(order, "digest", "")),
        .layer = layer ? inbox_find(inbox, layer) : -1,
        .layer_folder = json_text_at(order, "layer.folder", ""),
        .libraries = libraries ? inbox_find(inbox, libraries) : -1,
    };
    if (bundles.code < 0 || (layer && bundles.layer < 0) || (libraries && bundles.libraries < 0))
        return false;

    struct move *move = xmalloc(sizeof *move);
    *move = (struct move){
        .bundles = bundles, .files = json_at(order, "files"), .done = done, .arg = arg};
    work_submit(loop, run, finish, move);
    return true;
}
