/* inheritance.h: the machine's settings that reach a build: its proxy, its certificates, and where
 * a language's tools find packages. Blocks. */
#pragma once

#include "base/json.h"
#include "builder/secrecy.h"

enum { INHERITANCE_LARGEST_FILE = 16 * 1024 * 1024 };

struct inheritance {
    json_t *variables;  /* an object */
    json_t *home_files; /* from a path below the build's home to the file's path here */
    json_t *paths;      /* an array of files and folders that the build is to find where they are */
};

/* rules is a Runtime's build.inherit, or NULL. Adds the credentials that it meets to secrecy. */
struct inheritance inheritance_gather(const json_t *rules, struct secrecy *secrecy);

void inheritance_release(struct inheritance *inheritance);
