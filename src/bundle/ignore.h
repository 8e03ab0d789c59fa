/* ignore.h: which files stay out of a bundle, by the rules of .gitignore. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define IGNORE_FILE ".kaonignore"
#define IGNORE_MOST_BYTES (64 * KIB)

struct ignore_rule;

/* The rules in force at one point of a walk down a tree. All zeros holds none. */
struct ignore {
    struct ignore_rule *rules;
    size_t count;
};

/* Adds the rules of the ignore file in folder, which is "" or ends in a slash. They hold until the
 * walk leaves that folder, and must then be dropped. */
int ignore_add(struct ignore *ignore, struct slice folder, struct slice text, struct error *err);

/* Drops all rules but the first count. Keeping none frees everything. */
void ignore_keep(struct ignore *ignore, size_t count);

enum ignore_subject { IGNORE_FILE_OR_LINK, IGNORE_FOLDER, IGNORE_VIRTUALENV };

/* The file that makes a folder a Python virtual environment. */
#define IGNORE_VIRTUALENV_MARK "pyvenv.cfg"

/* The last rule that matches decides. Without one, clutter is left out and all else kept. */
bool ignore_excludes(const struct ignore *ignore, const char *path, enum ignore_subject subject);

/* Whether name is one that tools and desktops leave behind, such as .git or .DS_Store. */
bool ignore_is_clutter(const char *name);
