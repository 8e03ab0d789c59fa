/* template.h: a process that has loaded the code, and forks instances instead of serving. */
#pragma once

#include "base/error.h"

/* Fails, with the reason for `kaon status`, if instances would share something by accident. */
int template_check(struct error *err);

/* Forks as the agent asks. Returns only in a child, with the socket to listen on. */
int template_become_instance(void);
