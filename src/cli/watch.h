/* watch.h: `kaon run --watch`: deploys a function again whenever its files change. */
#pragma once

#include "cli/deploy.h"

/* Prints the function's log meanwhile. Returns only when it cannot go on. */
int watch_and_deploy(struct session *session, const struct deployment *deployment,
                     struct error *err);
