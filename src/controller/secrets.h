/* secrets.h: Secrets, whose values are sealed before they reach the store, and Configs. */
#pragma once

#include "controller/call.h"

/* Answers with the Secret and its values. For roles only. */
void secrets_get_data(const struct call *call);
