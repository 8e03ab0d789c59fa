#include "cli/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/slice.h"

/* The browser outlives us, so it must hold neither our terminal nor our pipes. */
static bool start(const char *program, const char *url)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    char *argv[] = {(char *)program, (char *)url, NULL};
    int r = posix_spawnp(NULL, program, &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return r == 0;
}

static bool is_set(const char *variable)
{
    return *(getenv(variable) ?: "") != '\0';
}

bool browser_open(const char *url)
{
    for (struct slice rest = slice_of(getenv("BROWSER") ?: ""); rest.length;) {
        struct slice name = slice_split(&rest, ':');
        AUTO_FREE char *program = xstrndup(name.data, name.length);
        if (start(program, url))
            return true;
    }
    /* Without a desktop, xdg-open would start a text browser, which cannot show the page. */
    return (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && start("xdg-open", url);
}
