/* options.h: the command line of kaon-simulate. */
#pragma once

#include "simulator/arrivals.h"
#include "simulator/simulation.h"

struct options {
    struct scenario scenario;
    struct traffic traffic;
    const char *file;              /* or NULL; borrowed from argv */
    const struct pattern *pattern; /* NULL for each */
    bool has_metric;               /* otherwise each is tried */
    int64_t instance_bytes, template_bytes;
    bool wants_timeline, wants_crowd, wants_help;
};

extern const char options_usage[];

/* arguments follow the name of the program, and end with NULL. */
int options_parse(char **arguments, struct options *ret, struct error *err);
