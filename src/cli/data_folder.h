/* data_folder.h: where the local server keeps its data, and so how commands find it. */
#pragma once

#include "cli/command.h"

#define DATA_FLAG                                                                      \
    {                                                                                  \
        "data", "DIR", "The server's data folder ($KAON_DATA, or ~/.local/share/kaon)" \
    }

/* From --data, $KAON_DATA or the home folder. The caller frees *ret. */
int data_folder_find(const struct arguments *arguments, char **ret, struct error *err);

/* NULL if the variable is unset or empty. */
const char *environment_value(const char *name);
