/* checks.h: the parts of `kaon doctor`. Each adds its findings, and leaves the machine as it was.
 */
#pragma once

#include "cli/session.h"
#include "model/settings.h"

extern const struct command doctor_command;

enum level {
    LEVEL_OK,
    LEVEL_NOTE,    /* it matters only to someone who wants that feature */
    LEVEL_WARNING, /* the server runs, but does less than it promises */
    LEVEL_ERROR,   /* the server cannot start, or something that is deployed cannot work */
};

struct checkup {
    json_t *findings;
    const char *check; /* the one under way */

    const struct arguments *arguments;
    int64_t timeout_ms;
    char *data_dir;
    json_t *document; /* of the settings */
    struct settings settings;

    struct session *session; /* NULL if no server is running */
    bool is_remote;
    pid_t supervisor;  /* of a local server; else 0 */
    json_t *node;      /* NULL unless its executor has answered */
    json_t *functions; /* of the namespace; NULL if unknown */
};

/* remedy is NULL only for LEVEL_OK. */
void checkup_add(struct checkup *checkup, enum level level, const char *remedy, const char *format,
                 ...) PRINTF_LIKE(4, 5);

/* The PATH of a running server of this user's, or else ours. The caller frees it. */
char *checkup_server_path(const struct checkup *checkup);

/* Comes first, since it fills in what the others know of a running server. */
void check_server(struct checkup *checkup);
void check_functions(struct checkup *checkup);

void check_kernel(struct checkup *checkup);
void check_sandbox(struct checkup *checkup);
void check_cgroups(struct checkup *checkup);
void check_network(struct checkup *checkup);
void check_descriptors(struct checkup *checkup);
void check_ports(struct checkup *checkup);
void check_tls(struct checkup *checkup);

void check_disk(struct checkup *checkup);
void check_toolchains(struct checkup *checkup);
