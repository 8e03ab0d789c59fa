#include "cli/session.h"

#include <stdio.h>

#include "base/fs.h"
#include "base/net.h"
#include "base/text.h"
#include "base/timer.h"
#include "cli/data_folder.h"
#include "cli/logins.h"
#include "cli/serve.h"
#include "http/percent.h"
#include "model/role.h"

#define PAGE_SIZE "1000"

/* Of deploy/systemd/kaon.service. The mark is there while it runs. */
#define SERVICE_DATA "/var/lib/kaon"
#define SERVICE_MARK "/run/kaon"

enum { BATCH_WIDTH = 16, LONGEST_TOKEN = 4096, STARTING_GRACE_MS = 500, STARTING_POLL_MS = 10 };

#define NAMESPACE_FLAG                                                     \
    {                                                                      \
        "namespace", "NAMESPACE", "The namespace (default)", .letter = 'n' \
    }

const struct flag session_flags[] = {
    NAMESPACE_FLAG,
    {"server", "SERVER", "A server that \"kaon login\" keeps ($KAON_SERVER)"},
    DATA_FLAG,
    {0},
};
const struct flag namespace_flags[] = {NAMESPACE_FLAG, {0}};

static int refuse_absent_server(const char *data_dir, struct error *err)
{
    if (access(SERVICE_MARK, F_OK) == 0 && !text_equal(data_dir, SERVICE_DATA))
        return error_say(
            err, -ECONNREFUSED,
            "no server is running on the data folder %s, but the machine's is. To use "
            "that one, log in once: sudo -u kaon kaon token create \"$USER\" --role admin "
            "--all-namespaces --data " SERVICE_DATA " | kaon login http://" DEFAULT_API,
            data_dir);
    return error_say(
        err, -ECONNREFUSED,
        "no server is running on the data folder %s: start one with \"kaon serve\", or "
        "name another in $KAON_DATA or $KAON_URL",
        data_dir);
}

static int open_at(const struct arguments *arguments, const char *address, const char *token,
                   struct session **ret, struct error *err)
{
    const char *namespace = arguments_value(arguments, "namespace", DEFAULT_NAMESPACE);
    if (name_check(namespace, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--namespace");

    AUTO_FREE char *line = xstrndup(token, strcspn(token, "\r\n"));
    struct session *session = xcalloc(1, sizeof *session);
    uv_loop_init(&session->loop);
    session->client = client_new(&session->loop, address, line);
    session->namespace = namespace;
    *ret = session;
    return 0;
}

/* `kaon serve & kaon deploy` starts both at once. The server's socket opens within milliseconds,
 * and from then on requests wait in it. */
bool session_await_local(const char *data_dir)
{
    AUTO_FREE char *token_path = xasprintf("%s/" DATA_ADMIN_TOKEN, data_dir);
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s/" DATA_API_SOCKET, data_dir);
    for (int waited = 0; waited < STARTING_GRACE_MS; waited += STARTING_POLL_MS) {
        AUTO_CLOSE int probe = -1;
        struct error ignored;
        if (access(token_path, F_OK) == 0 && net_connect(address, &probe, &ignored) == 0)
            return true;
        usleep(STARTING_POLL_MS * 1000);
    }
    return false;
}

static int open_on_folder(const struct arguments *arguments, const char *data_dir,
                          struct session **ret, struct error *err)
{
    AUTO_FREE char *token_path = xasprintf("%s/" DATA_ADMIN_TOKEN, data_dir);
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s/" DATA_API_SOCKET, data_dir);
    AUTO_BUFFER struct buffer token = {0};
    int r = fs_read_file(AT_FDCWD, token_path, LONGEST_TOKEN, &token, err);
    if (r == -ENOENT)
        return refuse_absent_server(data_dir, err);
    if (r == 0)
        r = open_at(arguments, address, buffer_string(&token), ret, err);
    if (r == 0)
        (*ret)->data_dir = xstrdup(data_dir);
    return r;
}

int session_open_local(const struct arguments *arguments, const char *data_dir,
                       struct session **ret, struct error *err)
{
    session_await_local(data_dir);
    return open_on_folder(arguments, data_dir, ret, err);
}

int session_open_remote(const struct arguments *arguments, json_t *login, struct session **ret,
                        struct error *err)
{
    const char *url = json_text_at(login, "url", ""), *ca = json_text_at(login, "caFile", NULL);
    if (ca && access(ca, R_OK) < 0)
        return error_set(err, -errno, "read the CA file %s", ca);
    int r = open_at(arguments, url, json_text_at(login, "token", ""), ret, err);
    if (r != 0)
        return r;

    struct session *session = *ret;
    session->url = xstrdup(url);
    session->login = json_incref(login);
    if (!arguments_has(arguments, "namespace"))
        session->namespace = json_text_at(login, "namespace", DEFAULT_NAMESPACE);
    client_set_tls(session->client, &(struct client_tls){.ca = ca});
    return 0;
}

static int open_chosen(const struct arguments *arguments, bool awaits_start, struct session **ret,
                       struct error *err)
{
    AUTO_JSON json_t *login = NULL;
    int r = logins_choose(arguments, &login, err);
    if (login)
        return session_open_remote(arguments, login, ret, err);

    AUTO_FREE char *data_dir = NULL;
    if (r == 0)
        r = data_folder_find(arguments, &data_dir, err);
    if (r < 0)
        return r;
    return (awaits_start ? session_open_local : open_on_folder)(arguments, data_dir, ret, err);
}

int session_open(const struct arguments *arguments, struct session **ret, struct error *err)
{
    return open_chosen(arguments, true, ret, err);
}

int session_open_at_once(const struct arguments *arguments, struct session **ret, struct error *err)
{
    return open_chosen(arguments, false, ret, err);
}

int session_open_named(const struct arguments *arguments, struct session **ret, struct error *err)
{
    if (name_check(arguments->words[0], err) < 0)
        return WRONG_USAGE;
    return session_open(arguments, ret, err);
}

void session_close(struct session **session)
{
    AUTO_FREE struct session *closing = take_ptr(session);
    if (!closing)
        return;
    client_free(closing->client);
    uv_run(&closing->loop, UV_RUN_NOWAIT);
    uv_loop_close(&closing->loop);
    json_decref(closing->server);
    json_decref(closing->login);
    free(closing->data_dir);
    free(closing->url);
}

struct namespace_flag namespace_flag(const char *namespace)
{
    struct namespace_flag flag = {""};
    if (!text_equal(namespace, DEFAULT_NAMESPACE))
        snprintf(flag.text, sizeof flag.text, " -n %s", namespace);
    return flag;
}

struct reference session_refer(const struct session *session, enum kind_id kind, const char *name)
{
    return (struct reference){&kinds[kind], kind_namespace(&kinds[kind], session->namespace), name};
}

struct reference reference_of(const json_t *object)
{
    return (struct reference){
        kind_by_name(json_text_at(object, "kind", "")),
        json_text_at(object, "metadata.namespace", DEFAULT_NAMESPACE),
        json_text_at(object, "metadata.name", ""),
    };
}

char *reference_path(struct reference reference, const char *suffix)
{
    return xasprintf("/v1/namespaces/%s/%s%s%s%s", reference.namespace, reference.kind->plural,
                     reference.name ? "/" : "", reference.name ? reference.name : "", suffix);
}

char *session_path(const struct session *session, const char *collection, const char *name,
                   const char *suffix)
{
    struct buffer path = {0};
    buffer_printf(&path, "/v1/namespaces/%s/%s%s", session->namespace, collection, name ? "/" : "");
    if (name)
        percent_encode(slice_of(name), &path);
    buffer_append(&path, slice_of(suffix));
    return buffer_take(&path);
}

static int explain_refusal(const struct session *session, const struct client_reply *reply,
                           struct error *err)
{
    const char *name = json_text_at(session->login, "name", NULL);
    if (name)
        return error_say(err, reply->result,
                         "%s refuses the token that is kept for it (%s): give another with "
                         "\"kaon login %s --name %s\"",
                         name, reply->error.message, session->url, name);

    bool is_from_variable =
        text_equal(json_text_at(session->login, "token", ""), environment_value("KAON_TOKEN"));
    return error_wrap(err, reply->result, "%s refuses %s", session->url,
                      is_from_variable ? "$KAON_TOKEN" : "the token");
}

int session_explain(const struct session *session, const struct client_reply *reply,
                    struct error *err)
{
    if (reply->result == -ECONNREFUSED && session->data_dir)
        return refuse_absent_server(session->data_dir, err);
    *err = reply->error;
    if (session->url && reply->status == 0)
        return error_wrap(err, reply->result, "%s", session->url);
    if (session->url && reply->status == 401 && !json_at(reply->headers, "kaon-request-id"))
        return explain_refusal(session, reply, err);
    return reply->result;
}

void session_wait(struct session *session, const bool *until)
{
    /* Even if woken already: only running the loop uses up the request to stop it. */
    do
        uv_run(&session->loop, UV_RUN_DEFAULT);
    while (!*until);
}

void session_wake(struct session *session, bool *until)
{
    *until = true;
    uv_stop(&session->loop);
}

struct exchange {
    struct session *session;
    const struct client_request *request;
    void *arg;
    bool over;
    int result;
    json_t *json;
    struct error *err;
};

static int pass_data(struct slice bytes, void *arg)
{
    const struct exchange *exchange = arg;
    return exchange->request->on_data(bytes, exchange->arg);
}

static int pass_message(json_t *message, void *arg)
{
    const struct exchange *exchange = arg;
    return exchange->request->on_message(message, exchange->arg);
}

static void pass_head(int status, const json_t *headers, void *arg)
{
    const struct exchange *exchange = arg;
    exchange->request->on_head(status, headers, exchange->arg);
}

static void end_exchange(const struct client_reply *reply, void *arg)
{
    struct exchange *exchange = arg;
    exchange->json = json_incref(reply->json);
    if (reply->result < 0)
        exchange->result = session_explain(exchange->session, reply, exchange->err);
    /* Only a router marks its replies so, and only a call to a function should reach one. */
    if (!exchange->request->on_head && json_at(reply->headers, "kaon-request-id"))
        exchange->result = error_say(exchange->err, -EPROTO,
                                     "%s names the address that serves functions: "
                                     "give the API's, which \"kaon serve --api\" sets",
                                     exchange->session->url ?: "the data folder");
    session_wake(exchange->session, &exchange->over);
}

int session_call(struct session *session, const struct client_request *request, void *arg,
                 json_t **ret, struct error *err)
{
    struct client_request passing = *request;
    passing.on_data = request->on_data ? pass_data : NULL;
    passing.on_message = request->on_message ? pass_message : NULL;
    passing.on_head = request->on_head ? pass_head : NULL;

    struct exchange exchange = {.session = session, .request = request, .arg = arg, .err = err};
    client_send(session->client, &passing, end_exchange, &exchange);
    session_wait(session, &exchange.over);

    AUTO_JSON json_t *json = exchange.json;
    if (exchange.result < 0 || !ret)
        return exchange.result;
    if (!json_is_object(json))
        return error_say(err, -EPROTO, "the reply is not Kaon's: does $KAON_URL name the API?");
    *ret = take_ptr(&json);
    return 0;
}

int session_get(struct session *session, struct reference reference, const char *suffix,
                json_t **ret, struct error *err)
{
    AUTO_FREE char *path = reference_path(reference, suffix);
    return session_call(session, &(struct client_request){.path = path}, NULL, ret, err);
}

int session_find(struct session *session, struct reference reference, json_t **ret,
                 struct error *err)
{
    int r = session_get(session, reference, "", ret, err);
    if (r != -ENOENT)
        return r;
    *ret = NULL;
    return 0;
}

int session_list(struct session *session, const char *path, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *whole = NULL;
    AUTO_FREE char *cursor = NULL;
    do {
        AUTO_BUFFER struct buffer page_path = {0};
        buffer_append(&page_path, slice_of(path));
        client_add_parameter(&page_path, "limit", PAGE_SIZE);
        client_add_parameter(&page_path, "continue", cursor);

        struct client_request request = {.path = buffer_string(&page_path)};
        AUTO_JSON json_t *page = NULL;
        int r = session_call(session, &request, NULL, &page, err);
        if (r < 0)
            return r;
        replace_string(&cursor, json_text_at(page, "metadata.continue", ""));
        if (whole)
            json_array_extend(json_at(whole, "items"), json_at(page, "items"));
        else
            whole = take_ptr(&page);
    } while (*cursor);

    json_object_del(json_at(whole, "metadata"), "continue");
    *ret = take_ptr(&whole);
    return 0;
}

int session_list_kind(struct session *session, enum kind_id kind, json_t **ret, struct error *err)
{
    AUTO_FREE char *path = reference_path(session_refer(session, kind, NULL), "");
    AUTO_JSON json_t *list = NULL;
    int r = session_list(session, path, &list, err);
    if (r == 0)
        *ret = json_incref(json_at(list, "items"));
    return r;
}

int session_server(struct session *session, const json_t **ret, struct error *err)
{
    struct client_request request = {.path = "/v1/server"};
    int r = session->server ? 0 : session_call(session, &request, NULL, &session->server, err);
    if (r == 0)
        *ret = session->server;
    return r;
}

int session_sync(struct session *session, struct error *err)
{
    struct client_request request = {.method = "POST", .path = "/v1/sync"};
    int r = session_call(session, &request, NULL, NULL, err);
    return r < 0 ? error_wrap(err, r, "the change is stored, but may not be served yet") : 0;
}

static void end_sleep(void *arg)
{
    struct exchange *sleep = arg;
    session_wake(sleep->session, &sleep->over);
}

void session_sleep(struct session *session, int64_t ms)
{
    struct exchange sleep = {.session = session};
    struct timer *timer = timer_new(&session->loop, end_sleep, &sleep);
    uv_update_time(&session->loop);
    timer_start(timer, ms);
    session_wait(session, &sleep.over);
    timer_free(timer);
}

struct batch_run {
    struct session *session;
    const struct batch *batch;
    size_t next, in_flight;
    bool over;
    int result;
    struct error *err;
};

struct ticket {
    struct batch_run *run;
    size_t index;
};

static void on_batch_reply(const struct client_reply *reply, void *arg);

static void advance_batch(struct batch_run *run)
{
    const struct batch *batch = run->batch;
    while (run->result == 0 && run->in_flight < BATCH_WIDTH && run->next < batch->count) {
        struct ticket *ticket = xmalloc(sizeof *ticket);
        *ticket = (struct ticket){run, run->next++};
        if (batch->send(run->session, ticket->index, on_batch_reply, ticket, batch->arg))
            run->in_flight++;
        else
            free(ticket);
    }
    if (run->in_flight == 0)
        session_wake(run->session, &run->over);
}

static void on_batch_reply(const struct client_reply *reply, void *arg)
{
    AUTO_FREE struct ticket *ticket = arg;
    struct batch_run *run = ticket->run;
    run->in_flight--;
    if (reply->status == 0 || reply->status == 401)
        run->result = session_explain(run->session, reply, run->err);
    else
        run->batch->take(ticket->index, reply, run->batch->arg);
    advance_batch(run);
}

int session_run_batch(struct session *session, const struct batch *batch, struct error *err)
{
    struct batch_run run = {.session = session, .batch = batch, .err = err};
    advance_batch(&run);
    session_wait(session, &run.over);
    return run.result;
}
