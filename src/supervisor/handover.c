#include "supervisor/handover.h"

#include <limits.h>
#include <sys/mman.h>

#include "base/fs.h"
#include "base/text.h"

/* Names the descriptor of a memory file, since the document holds secrets. */
#define VARIABLE "KAON_HANDOVER"

json_t *handover_pass(struct handover *handover, int fd)
{
    if (fd < 0)
        return json_null();
    handover->fds = xrealloc(handover->fds, handover->fd_count + 1, sizeof *handover->fds);
    handover->fds[handover->fd_count++] = fd;
    return json_integer(fd);
}

int handover_take(const json_t *root, const char *path)
{
    return (int)json_int_at(root, path, -1);
}

static void flag_descriptors(const struct handover *handover, int flags)
{
    for (size_t i = 0; i < handover->fd_count; i++)
        fcntl(handover->fds[i], F_SETFD, flags);
}

int handover_exec(struct handover *handover, json_t *document, int program, char *const *argv,
                  struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    json_object_set_new(document, "version", json_integer(HANDOVER_VERSION));
    json_append(&text, document);
    AUTO_CLOSE int file = memfd_create("handover", 0);
    int r = file < 0 ? -errno : fs_write_all(file, buffer_slice(&text));
    if (r < 0)
        return error_set(err, r, "write the supervisor's state");

    AUTO_FREE char *number = xasprintf("%d", file);
    setenv(VARIABLE, number, true);
    flag_descriptors(handover, 0);
    fexecve(program, argv, environ);
    r = error_set(err, -errno, "run kaon-supervisor");
    flag_descriptors(handover, FD_CLOEXEC);
    unsetenv(VARIABLE);
    return r;
}

void handover_release(struct handover *handover)
{
    free(handover->fds);
}

int handover_receive(json_t **ret, struct error *err)
{
    int64_t number;
    if (text_parse_number(slice_of(getenv(VARIABLE) ?: ""), &number) < 0 || number > INT_MAX)
        return error_say(err, -EINVAL, "this program is started by `kaon serve`, not by hand");
    unsetenv(VARIABLE);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);

    AUTO_CLOSE int file = (int)number;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *document = NULL;
    lseek(file, 0, SEEK_SET);
    int r = fs_read_all(file, GIB, &text, err);
    if (r == 0)
        r = json_parse(buffer_slice(&text), &document, err);
    if (r < 0)
        return error_wrap(err, r, "read the supervisor's state");
    if (json_int_at(document, "version", 0) != HANDOVER_VERSION)
        return error_say(err, -ENOTSUP, "kaon and kaon-supervisor are of different releases");
    *ret = take_ptr(&document);
    return 0;
}
