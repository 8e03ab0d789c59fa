#include "supervisor/premises.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/net.h"
#include "base/random.h"
#include "model/tls_settings.h"
#include "model/token.h"
#include "sandbox/host.h"

/* Lets the next server clear up after one that was killed. */
#define CGROUP_RECORD DATA_RUN "/cgroups.json"

enum { TOKEN_BYTES = 32, LAST_ROLES_MS = 10000, LOOK_AGAIN_MS = 10 };

static int lock_folder(struct premises *premises, const char *path, struct error *err)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, -errno, "open the data folder %s", path);
    if (flock(folder, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return error_set(err, -errno, "lock the data folder %s", path);
        return error_say(err, -EBUSY,
                         "another server is already using the data folder %s; stop it, or name "
                         "another folder with --data",
                         path);
    }
    premises->lock = take_fd(&folder);
    return 0;
}

static bool is_listened_on(const char *data_dir, const char *socket_name)
{
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s/%s", data_dir, socket_name);
    AUTO_CLOSE int probe = -1;
    struct error ignored;
    int r = net_connect(address, &probe, &ignored);
    return r == 0 || r == -EAGAIN;
}

/* The roles of a server that was killed hold its sockets a moment longer than it held the lock, or
 * for as long as the disk keeps one of their threads. */
static void await_last_roles(const char *data_dir)
{
    static const char *const sockets[] = {DATA_API_SOCKET, DATA_EXECUTOR_SOCKET, DATA_CALL_SOCKET};
    int64_t deadline = clock_now_ms() + LAST_ROLES_MS;
    for (size_t i = 0; i < ARRAY_LEN(sockets); i++)
        while (is_listened_on(data_dir, sockets[i]) && clock_now_ms() < deadline)
            uv_sleep(LOOK_AGAIN_MS);
}

static int listen_for(const char *flag, const char *address, int *ret_fd, struct error *err)
{
    int r = net_listen(address, ret_fd, err);
    if (r == -EADDRINUSE)
        return error_say(err, r, "%s is already in use; free it, or name another address with %s",
                         address, flag);
    return r < 0 ? error_wrap(err, r, "%s", flag) : 0;
}

/* The lock comes first, since a second server would find the ports busy too, and should be told the
 * real cause. But a folder is only made once the ports are ours. */
static int claim(struct premises *premises, const struct supervisor_options *options,
                 struct error *err)
{
    int r = lock_folder(premises, options->data_dir, err);
    if (r < 0 && r != -ENOENT)
        return r;
    await_last_roles(options->data_dir);

    r = listen_for("--listen", options->listen, &premises->public_socket, err);
    if (r == 0)
        r = listen_for("--api", options->api, &premises->api_socket, err);
    if (r == 0 && options->invoke)
        r = listen_for("--invoke", options->invoke, &premises->invoke_socket, err);
    if (r < 0 || premises->lock >= 0)
        return r;

    r = fs_make_folders(AT_FDCWD, options->data_dir, 0700, err);
    return r < 0 ? r : lock_folder(premises, options->data_dir, err);
}

/* Roles have another working folder, and want the port that was really bound. */
static json_t *bound_address(int socket, const char *given)
{
    AUTO_FREE char *tcp = net_local_address(socket);
    if (tcp)
        return json_string(tcp);
    AUTO_FREE char *path = realpath(given + strlen(NET_UNIX_PREFIX), NULL);
    AUTO_FREE char *address = path ? xasprintf(NET_UNIX_PREFIX "%s", path) : xstrdup(given);
    return json_text(slice_of(address));
}

static json_t *describe(const struct premises *premises, const struct supervisor_options *options)
{
    AUTO_FREE char *local = xasprintf(NET_UNIX_PREFIX "%s/" DATA_INVOKE_SOCKET, premises->data_dir);
    json_t *invoke = options->invoke ? bound_address(premises->invoke_socket, options->invoke)
                                     : json_text(slice_of(local));
    return json_pack("{si so so so}", "pid", getpid(), "listen",
                     bound_address(premises->public_socket, options->listen), "api",
                     bound_address(premises->api_socket, options->api), "invoke", invoke);
}

static void destroy_recorded_cgroups(void)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *record = NULL;
    struct error err;
    if (fs_read_file(AT_FDCWD, CGROUP_RECORD, 64 * KIB, &text, &err) < 0 ||
        json_parse(buffer_slice(&text), &record, &err) < 0)
        return;

    /* In a copy of a data folder, the record is of a server that may well be running. */
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here || strcmp(json_text_at(record, "owner", ""), digest_of(slice_of(here)).text) != 0)
        return;
    struct cgroup_tree tree = cgroup_tree_from_json(record);
    cgroup_tree_destroy(&tree);
}

static int prepare_run_folder(struct premises *premises, struct error *err)
{
    destroy_recorded_cgroups();
    unlink(DATA_SERVER_FILE);

    int r = fs_remove_tree(AT_FDCWD, DATA_PRIVATE, err);
    if (r == 0)
        r = fs_make_folders(AT_FDCWD, DATA_PRIVATE, 0700, err);
    if (r == 0)
        r = net_listen(NET_UNIX_PREFIX DATA_API_SOCKET, &premises->local_api_socket, err);
    if (r == 0)
        r = net_listen(NET_UNIX_PREFIX DATA_EXECUTOR_SOCKET, &premises->executor_socket, err);
    if (r == 0 && premises->invoke_socket < 0)
        r = net_listen(NET_UNIX_PREFIX DATA_INVOKE_SOCKET, &premises->invoke_socket, err);
    if (r == 0)
        r = net_listen(NET_UNIX_PREFIX DATA_CALL_SOCKET, &premises->call_socket, err);

    /* Each sandbox is another user. The folder keeps everyone else away. */
    if (r == 0 && chmod(DATA_CALL_SOCKET, 0666) < 0)
        return error_set(err, -errno, "open " DATA_CALL_SOCKET " to functions");
    return r;
}

static int make_admin_token(struct error *err)
{
    AUTO_FREE char *fresh = random_hex(TOKEN_BYTES);
    AUTO_FREE char *line = xasprintf("%s\n", fresh);
    return fs_replace_file(AT_FDCWD, DATA_ADMIN_TOKEN, 0600, slice_of(line), err);
}

static int load_admin_token(json_t *briefing, struct error *err)
{
    AUTO_FREE char *token = NULL;
    int r = token_read(DATA_ADMIN_TOKEN, &token, err);
    if (r == -ENOENT && (r = make_admin_token(err)) == 0)
        r = token_read(DATA_ADMIN_TOKEN, &token, err);
    if (r == -EINVAL) {
        AUTO_FREE char *cause = xstrdup(err->message);
        return error_say(err, r, "%s; remove it to get a new token", cause);
    }
    if (r == 0)
        json_object_set_new(briefing, "adminToken", json_text(slice_of(token)));
    return r;
}

static int save_json(const char *path, const json_t *value, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, value);
    buffer_append_byte(&text, '\n');
    return fs_replace_file(AT_FDCWD, path, 0600, buffer_slice(&text), err);
}

static void add_notice(json_t *notices, const char *text)
{
    log_warning("%s", text);
    json_array_append_new(notices, json_text(slice_of(text)));
}

static int prepare_cgroups(struct premises *premises, json_t *notices, struct error *err)
{
    struct digest owner = digest_of(slice_of(premises->data_dir));
    AUTO_FREE char *name = xasprintf("kaon-%.12s", digest_hex(owner.text));
    if (cgroup_tree_create(name, &premises->cgroups, err) < 0) {
        AUTO_FREE char *text = xasprintf(
            "CPU limits are not enforced, and memory is limited for each process instead of each "
            "instance, as there is no cgroup to use (%s). To get one, run as root or under "
            "`systemd-run --user --scope -p Delegate=yes`",
            err->message);
        add_notice(notices, text);
        return 0;
    }
    if (!premises->cgroups.folders[CGROUP_CPU])
        add_notice(notices, "CPU limits are not enforced, as the cpu cgroup controller is not "
                            "delegated to this user");

    AUTO_JSON json_t *record = cgroup_tree_to_json(&premises->cgroups);
    json_object_set_new(record, "owner", json_string(owner.text));
    return save_json(CGROUP_RECORD, record, err);
}

static int prepare_sandboxing(struct premises *premises, bool isolated, bool has_own_mounts,
                              struct error *err)
{
    AUTO_JSON json_t *notices = json_array();
    bool own_uids = false;
    int r = isolated ? host_enter(DATA_PRIVATE, has_own_mounts, &own_uids, err) : 0;
    if (r < 0)
        return r;
    if (!isolated)
        add_notice(notices, "isolation is off: functions can read and do all that this user can");

    r = prepare_cgroups(premises, notices, err);
    json_object_set_new(premises->briefing, "host",
                        json_pack("{sb sO so}", "ownUids", own_uids, "notices", notices, "cgroups",
                                  cgroup_tree_to_json(&premises->cgroups)));
    return r;
}

int premises_open(struct premises *premises, const struct supervisor_options *options,
                  const struct settings *settings, struct error *err)
{
    *premises = (struct premises){
        .lock = -1,
        .public_socket = -1,
        .api_socket = -1,
        .local_api_socket = -1,
        .invoke_socket = -1,
        .call_socket = -1,
        .executor_socket = -1,
    };
    int r = claim(premises, options, err);
    if (r < 0)
        return r;
    AUTO_FREE char *data_dir = realpath(options->data_dir, NULL);
    if (!data_dir)
        return error_set(err, -errno, "find the data folder %s", options->data_dir);

    premises->data_dir = take_ptr(&data_dir);
    premises->server = describe(premises, options);
    if (fchdir(premises->lock) < 0)
        return error_set(err, -errno, "enter the data folder %s", options->data_dir);

    AUTO_FREE char *role_token = random_hex(TOKEN_BYTES);
    premises->briefing =
        json_pack("{sO ss sO* ss* ss*}", "server", premises->server, "roleToken", role_token,
                  "settings", options->settings, "store", options->store, "queue", options->queue);
    r = prepare_run_folder(premises, err);
    if (r == 0)
        r = load_admin_token(premises->briefing, err);
    if (r < 0)
        return error_wrap(err, r, "in the data folder %s", premises->data_dir);
    if (options->api_only)
        return 0;
    return prepare_sandboxing(premises, settings->isolated, options->has_own_mounts, err);
}

int premises_announce(const struct premises *premises, struct error *err)
{
    return save_json(DATA_SERVER_FILE, premises->server, err);
}

void premises_log_addresses(const struct premises *premises, bool api_only)
{
    const json_t *tls = json_at(premises->briefing, "settings.tls");
    const char *listen = json_text_at(premises->server, "listen", "");
    const char *api = json_text_at(premises->server, "api", "");
    const char *api_scheme = tls_settings_scheme(tls, TLS_LISTENER_API, api);
    if (api_only)
        log_info("serving only the API, on %s://%s, with data in %s", api_scheme, api,
                 premises->data_dir);
    else
        log_info("serving functions on %s://%s and the API on %s://%s, with data in %s",
                 tls_settings_scheme(tls, TLS_LISTENER_PUBLIC, listen), listen, api_scheme, api,
                 premises->data_dir);
}

json_t *premises_save(const struct premises *premises, struct handover *handover)
{
    json_t *saved = json_pack("{so sO}", "data", json_text(slice_of(premises->data_dir)),
                              "briefing", premises->briefing);
    json_object_set_new(saved, "lock", handover_pass(handover, premises->lock));
    json_object_set_new(saved, "public", handover_pass(handover, premises->public_socket));
    json_object_set_new(saved, "api", handover_pass(handover, premises->api_socket));
    json_object_set_new(saved, "localApi", handover_pass(handover, premises->local_api_socket));
    json_object_set_new(saved, "invoke", handover_pass(handover, premises->invoke_socket));
    json_object_set_new(saved, "call", handover_pass(handover, premises->call_socket));
    json_object_set_new(saved, "executor", handover_pass(handover, premises->executor_socket));
    return saved;
}

void premises_restore(struct premises *premises, const json_t *saved,
                      const struct supervisor_options *options)
{
    *premises = (struct premises){
        .data_dir = xstrdup(json_text_at(saved, "data", "")),
        .lock = handover_take(saved, "lock"),
        .public_socket = handover_take(saved, "public"),
        .api_socket = handover_take(saved, "api"),
        .local_api_socket = handover_take(saved, "localApi"),
        .invoke_socket = handover_take(saved, "invoke"),
        .call_socket = handover_take(saved, "call"),
        .executor_socket = handover_take(saved, "executor"),
        .cgroups = cgroup_tree_from_json(json_at(saved, "briefing.host.cgroups")),
        .server = json_incref(json_at(saved, "briefing.server")),
        .briefing = json_incref(json_at(saved, "briefing")),
    };
    json_object_set_new(premises->briefing, "settings",
                        json_deep_copy(options->settings) ?: json_object());
}

void premises_close(struct premises *premises)
{
    cgroup_tree_destroy(&premises->cgroups);
    if (premises->briefing) {
        /* Only now is the working folder known to be ours. */
        unlink(DATA_SERVER_FILE);
        unlink(DATA_API_SOCKET);
        unlink(DATA_INVOKE_SOCKET);
        unlink(DATA_CALL_SOCKET);
        unlink(DATA_EXECUTOR_SOCKET);
        unlink(CGROUP_RECORD);
    }
    close_fd(&premises->public_socket);
    close_fd(&premises->api_socket);
    close_fd(&premises->local_api_socket);
    close_fd(&premises->invoke_socket);
    close_fd(&premises->call_socket);
    close_fd(&premises->executor_socket);
    close_fd(&premises->lock);
    json_decref(premises->briefing);
    json_decref(premises->server);
    free(premises->data_dir);
}
