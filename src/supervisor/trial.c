#include "supervisor/trial.h"

#include <sys/mman.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "sandbox/packet.h"

/* Holds the version of the handover that would follow. */
#define VARIABLE "KAON_TRIAL"

enum { LINE_FD = 3, TIMEOUT_S = 30, LONGEST_REASON = 400 };

struct trial {
    const struct release *running;
    pid_t pid;
    int line, output;
    struct timer *deadline;
};

static void on_deadline(void *arg)
{
    const struct trial *trial = arg;
    kill(trial->pid, SIGKILL);
}

/* Names on the command line are relative to the folder in which it was typed. */
static int spawn_where_started(const struct release *running, const struct process_spec *spec,
                               pid_t *ret, struct error *err)
{
    AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC);
    if (here < 0 || (chdir(release_folder(running)) < 0 && chdir("/") < 0))
        return error_set(err, -errno, "leave the data folder");

    AUTO_FREE char *version = xasprintf("%d", HANDOVER_VERSION);
    setenv(VARIABLE, version, true);
    struct process_spec with_variable = *spec;
    with_variable.env = environ;
    int r = process_spawn(&with_variable, ret, err);
    unsetenv(VARIABLE);
    return fchdir(here) < 0 ? error_set(err, -errno, "return to the data folder") : r;
}

int trial_start(uv_loop_t *loop, const struct release *running, char *const *argv,
                struct trial **ret, struct error *err)
{
    AUTO_CLOSE int output = memfd_create("trial", MFD_CLOEXEC);
    if (output < 0)
        return error_set(err, -errno, "make a memory file");
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int r = packet_pair(&ours, &theirs, err);
    if (r < 0)
        return r;
    fcntl(ours, F_SETFL, O_NONBLOCK);

    /* A socket cannot be opened as /dev/stdin, so settings that came that way are not taken to be
     * empty now. */
    const int fds[] = {theirs, output, output, [LINE_FD] = theirs};
    struct process_spec spec = {release_path(running), argv, NULL, fds, ARRAY_LEN(fds)};
    pid_t pid = 0;
    r = spawn_where_started(running, &spec, &pid, err);
    if (r < 0)
        return r;

    struct trial *trial = xmalloc(sizeof *trial);
    *trial = (struct trial){running, pid, take_fd(&ours), take_fd(&output)};
    trial->deadline = timer_new(loop, on_deadline, trial);
    timer_start(trial->deadline, TIMEOUT_S * 1000L);
    *ret = trial;
    return 0;
}

pid_t trial_pid(const struct trial *trial)
{
    return trial->pid;
}

static int explain_failure(const struct trial *trial, int status, struct error *err)
{
    const char *path = release_path(trial->running);
    if (!timer_is_running(trial->deadline))
        return error_say(err, -ETIMEDOUT, "%s did not answer within %d s", path, TIMEOUT_S);

    char said[LONGEST_REASON];
    ssize_t length = pread(trial->output, said, sizeof said, 0);
    struct slice rest = {said, (size_t)MAX(length, 0)}, line = slice_split(&rest, '\n');
    return error_say(err, -ENOEXEC, "%s %s%s%.*s", path, process_describe_ending(status).text,
                     line.length ? " and said: " : ", giving no answer", SLICE_ARGS(line));
}

int trial_conclude(struct trial *trial, int status, struct release *ret, struct error *err)
{
    trial->pid = 0;
    AUTO_PACKET struct packet answer = {0};
    if (status != 0 || packet_receive(trial->line, 16 * MIB, &answer) < 0 || answer.fd_count < 2)
        return explain_failure(trial, status, err);

    struct release found = {json_incref(answer.message), packet_take_fd(&answer, 0),
                            packet_take_fd(&answer, 1)};
    if (release_is_isolated(&found) != release_is_isolated(trial->running)) {
        release_close(&found);
        return error_say(err, -EINVAL, "a change of isolation needs a restart");
    }
    release_inherit_place(&found, trial->running);
    *ret = found;
    return 0;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    if (trial->pid)
        kill(trial->pid, SIGKILL);
    timer_free(trial->deadline);
    close_fd(&trial->line);
    close_fd(&trial->output);
    free(trial);
}

bool trial_is_asked_for(void)
{
    return getenv(VARIABLE) != NULL;
}

int trial_answer(const struct release *release, struct error *err)
{
    int64_t version = 0;
    text_parse_number(slice_of(getenv(VARIABLE) ?: ""), &version);
    if (version != HANDOVER_VERSION)
        return error_say(err, -ENOTSUP,
                         "version " KAON_VERSION " cannot take over from the running one; restart "
                         "the server instead");

    AUTO_FREE char *agent = installation_path("kaon-agent");
    if (access(agent, X_OK) < 0)
        return error_set(err, -errno, "run %s", agent);

    const int fds[] = {release->program, release->supervisor};
    int r = packet_send(LINE_FD, release->order, fds, ARRAY_LEN(fds));
    return r < 0 ? error_set(err, r, "answer the running supervisor") : 0;
}
