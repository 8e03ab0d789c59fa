#include "nats/dial.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

enum { TIMEOUT_MS = 5 * SECOND_MS, PING_EVERY_MS = 2 * SECOND_MS, PINGS_UNANSWERED = 2 };

/* cnats takes a credentials file, and a whole chain of certificates, only by path. */
struct memory_file {
    int fd;
    char path[32];
};

struct dialling {
    const json_t *config, *secret;
    natsOptions *options;
    struct memory_file credentials, certificate, key;
};

static void dialling_release(struct dialling *dialling)
{
    natsOptions_Destroy(dialling->options);
    close_fd(&dialling->credentials.fd);
    close_fd(&dialling->certificate.fd);
    close_fd(&dialling->key.fd);
}

/* Keys have dots in them, so they are no paths. */
static const char *secret_text(const struct dialling *dialling, const char *key)
{
    return json_string_value(json_object_get(dialling->secret, key));
}

/* Returns the path. If that cannot be read, cnats says so. */
static const char *as_file(const char *text, struct memory_file *file)
{
    AUTO_BUFFER struct buffer lines = {0};
    for (const char *at = text ?: ""; *at; at++)
        if (*at != '\r')
            buffer_append_byte(&lines, *at);

    file->fd = memfd_create("nats-secret", MFD_CLOEXEC);
    if (file->fd >= 0 && fs_write_all(file->fd, buffer_slice(&lines)) < 0)
        close_fd(&file->fd);
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->fd);
    return file->path;
}

int dial_explain(natsStatus status, struct error *err)
{
    /* It reads "(FILE:LINE): TEXT". */
    const char *text = nats_GetLastError(NULL);
    const char *place_end = text && *text == '(' ? strstr(text, "): ") : NULL;
    if (place_end)
        text = place_end + strlen("): ");
    if (text_equal(text, "Expected 'PONG', got ''"))
        text = "the server hung up during the login; it may want a client certificate";
    else if (status == NATS_TIMEOUT)
        text = "the server has stopped answering, or cannot be reached";
    return error_say(err, -EIO, "%s", text && *text ? text : natsStatus_GetText(status));
}

static natsStatus set_servers(struct dialling *dialling)
{
    const json_t *servers = json_object_get(dialling->config, "servers");
    AUTO_FREE const char **urls = xcalloc(json_array_size(servers) + 1, sizeof *urls);
    bool secure = json_bool_at(dialling->config, "tls", false) || secret_text(dialling, "ca.crt") ||
                  secret_text(dialling, "tls.crt");
    for (size_t i = 0; i < json_array_size(servers); i++) {
        urls[i] = json_string_value(json_array_get(servers, i));
        secure |= slice_starts_with(slice_of(urls[i]), SLICE("tls://"));
    }
    natsStatus status =
        natsOptions_SetServers(dialling->options, urls, (int)json_array_size(servers));
    return status == NATS_OK ? natsOptions_SetSecure(dialling->options, secure) : status;
}

static void set_behaviour(natsOptions *options, const char *name, const struct dial_events *events)
{
    /* These fail only for bad arguments. */
    natsOptions_SetName(options, name);
    natsOptions_SetAllowReconnect(options, false);
    natsOptions_SetTimeout(options, events->timeout_ms ?: TIMEOUT_MS);
    natsOptions_SetWriteDeadline(options, events->timeout_ms ?: TIMEOUT_MS);
    natsOptions_SetPingInterval(options, PING_EVERY_MS);
    natsOptions_SetMaxPingsOut(options, PINGS_UNANSWERED);
    natsOptions_SetErrorHandler(options, events->error, events->arg);
    natsOptions_SetClosedCB(options, events->closed, events->arg);
}

static int set_certificates(struct dialling *dialling, struct error *err)
{
    const char *authorities = secret_text(dialling, "ca.crt");
    if (authorities && natsOptions_SetCATrustedCertificates(dialling->options, authorities))
        return error_say(err, -EINVAL, "the secret's ca.crt holds no PEM certificate");

    const char *chain = secret_text(dialling, "tls.crt"), *key = secret_text(dialling, "tls.key");
    if ((chain || key) &&
        natsOptions_LoadCertificatesChain(dialling->options, as_file(chain, &dialling->certificate),
                                          as_file(key, &dialling->key)))
        return error_say(err, -EINVAL,
                         "the secret's tls.crt and tls.key are not a PEM certificate and its key");
    return 0;
}

/* cnats puts a login between quotes in its JSON, and escapes nothing. NULL for no such key. */
static char *escaped_secret(const struct dialling *dialling, const char *key)
{
    const json_t *value = json_object_get(dialling->secret, key);
    if (!value)
        return NULL;
    AUTO_BUFFER struct buffer quoted = {0};
    json_append(&quoted, value);
    return xstrndup(quoted.data + 1, quoted.length - 2);
}

static natsStatus set_identity(struct dialling *dialling)
{
    const char *credentials = secret_text(dialling, "creds");
    AUTO_FREE char *username = escaped_secret(dialling, "username");
    AUTO_FREE char *password = escaped_secret(dialling, "password");
    AUTO_FREE char *token = escaped_secret(dialling, "token");
    if (credentials)
        return natsOptions_SetUserCredentialsFromFiles(
            dialling->options, as_file(credentials, &dialling->credentials), NULL);
    if (username)
        return natsOptions_SetUserInfo(dialling->options, username, password);
    return token ? natsOptions_SetToken(dialling->options, token) : NATS_OK;
}

int dial(const json_t *config, const json_t *secret, const char *name,
         const struct dial_events *events, natsConnection **ret, struct error *err)
{
    CLEANUP(dialling_release)
    struct dialling dialling = {config, secret, .credentials.fd = -1, .certificate.fd = -1,
                                .key.fd = -1};
    natsStatus status = natsOptions_Create(&dialling.options);
    if (status == NATS_OK)
        status = set_servers(&dialling);
    if (status == NATS_OK)
        status = set_identity(&dialling);
    if (status != NATS_OK)
        return dial_explain(status, err);
    int r = set_certificates(&dialling, err);
    if (r < 0)
        return r;

    set_behaviour(dialling.options, name, events);
    status = natsConnection_Connect(ret, dialling.options);
    return status == NATS_OK ? 0 : dial_explain(status, err);
}
