/* listing.h: Fission's objects in the columns that Fission has, since scripts cut them out. */
#pragma once

#include "cli/foreign/command.h"

/* A table of them ends with one that has no heading. */
struct column {
    const char *heading;
    const char *fields; /* dotted paths with spaces between them: it shows the first that is set */
    const char *fallback; /* may be NULL */
};

#define RESOURCE_COLUMNS                                                                          \
    {"MINCPU", "spec.resources.requests.cpu", "0"}, {"MAXCPU", "spec.resources.limits.cpu", "0"}, \
        {"MINMEMORY", "spec.resources.requests.memory", "0"},                                     \
    {                                                                                             \
        "MAXMEMORY", "spec.resources.limits.memory", "0"                                          \
    }

extern const struct foreign_flag output_flags[];

/* Prints the originals among entries, which is as imports_list gives it, as --output asks. */
int listing_print(const struct arguments *arguments, const struct column *columns,
                  const json_t *entries, struct error *err);

/* Verbs for any noun. */
extern const struct foreign_command list_verb, get_verb;
int listing_get(const void *subject, const struct arguments *arguments, struct error *err);
