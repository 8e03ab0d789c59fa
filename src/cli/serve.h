/* serve.h: what `kaon serve`, `kaon run` and `kaon doctor` have in common. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

#define DEFAULT_LISTEN "127.0.0.1:8080"
#define DEFAULT_API "127.0.0.1:8090"

extern const struct flag server_flags[], tls_flags[];

/* Puts what tls_flags say into a document of settings, in place of what it says. */
int tls_flags_apply(const struct arguments *arguments, json_t *document, struct error *err);
