/* The last thing that `kaon serve` does as kaon. */
#include "base/fs.h"
#include "base/process.h"
#include "supervisor/release.h"

int supervisor_enter(const struct supervisor_options *options, struct error *err)
{
    AUTO_BUFFER struct buffer line = {0};
    CLEANUP(release_close) struct release release = {0};
    int r = fs_read_file(AT_FDCWD, "/proc/self/cmdline", 16 * MIB, &line, err);
    if (r == 0)
        r = release_open(options, &release, err);
    if (r < 0)
        return r;

    AUTO_FREE char **argv = process_split_arguments(buffer_slice(&line));
    CLEANUP(handover_release) struct handover handover = {0};
    AUTO_JSON json_t *document = json_pack("{so}", "release", release_save(&release, &handover));
    return handover_exec(&handover, document, release.supervisor, argv, err);
}
