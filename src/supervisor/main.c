/* kaon-supervisor: what `kaon serve` turns into. It is a program apart so that the process which
 * lasts longest loads none of the roles' libraries. */
#include <sodium.h>
#include <stdio.h>

#include "base/log.h"
#include "base/log_format.h"
#include "base/shortage.h"
#include "supervisor/state.h"

int main(int argc, char **argv)
{
    (void)argc;
    shortage_guard_json();
    AUTO_JSON json_t *document = NULL;
    struct error err;
    int r = sodium_init() < 0 ? error_say(&err, -EIO, "cannot start libsodium")
                              : handover_receive(&document, &err);
    if (r == 0)
        r = supervisor_run(document, argv, &err);
    if (r < 0 && log_is_json())
        log_error("%s", err.message);
    else if (r < 0)
        fprintf(stderr, "kaon: %s\n", err.message);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
