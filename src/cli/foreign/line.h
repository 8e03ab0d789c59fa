/* line.h: one foreign command line, read against its program's tables. */
#pragma once

#include "cli/foreign/command.h"

enum { FOREIGN_DEEPEST_COMMAND = 4 };

/* Start with {.path = {program}, .depth = 1}. */
struct foreign_line {
    const struct foreign_command *path[FOREIGN_DEEPEST_COMMAND]; /* from the program down */
    size_t depth;
    bool wants_help;
    struct arguments arguments;
    json_t *pieces; /* owns the values that were split from lists */
};

/* On failure, path still holds as much as was understood. The caller releases line either way. */
int foreign_line_read(struct foreign_line *line, const char *const *words, size_t count,
                      struct error *err);
void foreign_line_release(struct foreign_line *line);

static inline const struct foreign_command *foreign_line_command(const struct foreign_line *line)
{
    return line->path[line->depth - 1];
}

/* Such as "fission function create". The caller frees it. */
char *foreign_line_name(const struct foreign_line *line);

/* The flags that its command takes, its own first; then NULL. The caller frees the array. */
const struct foreign_flag **foreign_line_flags(const struct foreign_line *line);

void foreign_line_print_help(const struct foreign_line *line);
