/* session.h: a command's line to the server. Its calls wait for their replies, running a loop of
 * their own meanwhile, so that commands read from top to bottom. */
#pragma once

#include "cli/command.h"
#include "client/client.h"
#include "model/kind.h"

struct session {
    uv_loop_t loop;
    struct client *client;
    const char *namespace; /* borrowed from the arguments or the login */
    char *data_dir;        /* NULL for a remote server */
    char *url;             /* NULL for a local one */
    json_t *login;         /* likewise; see logins.h */
    json_t *server;        /* see session_server */
};

/* The flags that choose a server and a namespace, and the latter alone. */
extern const struct flag session_flags[], namespace_flags[];

/* None talks to the server yet. The caller closes *ret. */
int session_open(const struct arguments *arguments, struct session **ret, struct error *err);
int session_open_local(const struct arguments *arguments, const char *data_dir,
                       struct session **ret, struct error *err);
int session_open_remote(const struct arguments *arguments, json_t *login, struct session **ret,
                        struct error *err);

/* session_open without the moment that it gives a local server to start. */
int session_open_at_once(const struct arguments *arguments, struct session **ret,
                         struct error *err);

/* Whether a server runs on that folder, or does so within a moment. */
bool session_await_local(const char *data_dir);

/* session_open for a command whose first word names an object, which is checked first. */
int session_open_named(const struct arguments *arguments, struct session **ret, struct error *err);

/* Ends calls in flight too. Accepts a NULL *session. */
void session_close(struct session **session);
#define AUTO_SESSION CLEANUP(session_close)

struct namespace_flag {
    char text[80];
};

/* For the commands that we suggest: " -n shop", or nothing for the default namespace. */
struct namespace_flag namespace_flag(const char *namespace);

/* Which object. Borrows the strings. A NULL name stands for all of the kind. */
struct reference {
    const struct kind *kind;
    const char *namespace, *name;
};

struct reference session_refer(const struct session *session, enum kind_id kind, const char *name);
struct reference reference_of(const json_t *object);

/* The API's path for it, then suffix. The caller frees it. */
char *reference_path(struct reference reference, const char *suffix);

/* The same for what is not an object, in the session's namespace: COLLECTION[/NAME]SUFFIX. name,
 * which may be NULL, is escaped. */
char *session_path(const struct session *session, const char *collection, const char *name,
                   const char *suffix);

/* Returns client_reply's result. arg goes to the request's callbacks. If ret is given, the reply
 * must be a JSON object, which the caller then owns. */
int session_call(struct session *session, const struct client_request *request, void *arg,
                 json_t **ret, struct error *err);

/* Copies the reason why a call sent straight to the client failed, and returns its result. */
int session_explain(const struct session *session, const struct client_reply *reply,
                    struct error *err);

/* Whether a stream that ended with result was only cut off, as when the controller restarts. */
static inline bool session_should_resume(int result)
{
    return result == 0 || result == -ECONNRESET || result == -ETIMEDOUT || result == -EAGAIN;
}

int session_get(struct session *session, struct reference reference, const char *suffix,
                json_t **ret, struct error *err);

/* The same, but an absent object is NULL and no error. */
int session_find(struct session *session, struct reference reference, json_t **ret,
                 struct error *err);

/* Gathers every page of the list at path into one {items, metadata}. */
int session_list(struct session *session, const char *path, json_t **ret, struct error *err);

/* The same for one kind in the session's namespace, giving the items alone. */
int session_list_kind(struct session *session, enum kind_id kind, json_t **ret, struct error *err);

/* Lends what the server says of itself, asking only once. */
int session_server(struct session *session, const json_t **ret, struct error *err);

/* Returns once every router and executor has taken in all writes so far. */
int session_sync(struct session *session, struct error *err);

/* Runs the loop until a callback passes the same flag to session_wake. */
void session_wait(struct session *session, const bool *until);
void session_wake(struct session *session, bool *until);

/* Lets calls in flight go on for a while. */
void session_sleep(struct session *session, int64_t ms);

/* Many calls, a few at a time. send starts the one for an item with client_send, passing done and
 * ticket along, or returns false to skip the item. */
struct batch {
    size_t count;
    bool (*send)(struct session *session, size_t index, client_done_fn *done, void *ticket,
                 void *arg);
    void (*take)(size_t index, const struct client_reply *reply, void *arg);
    void *arg;
};

/* Fails, leaving the rest unsent, only if a call gets no reply or the token is refused. */
int session_run_batch(struct session *session, const struct batch *batch, struct error *err);
