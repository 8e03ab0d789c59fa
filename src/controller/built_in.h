/* built_in.h: objects that come with the program, as files. */
#pragma once

#include "model/kind.h"

/* Reads and checks a file that holds one object of that kind. The caller owns *ret. */
int built_in_read(const char *path, enum kind_id kind, json_t **ret, struct error *err);
