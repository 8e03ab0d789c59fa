/* image.h: a function that is a ready-made image which serves HTTP. See docs/images.md. */
#pragma once

#include "base/json.h"

#define IMAGE_RUNTIME "image" /* for a function that names none */

enum { IMAGE_PULL_TIMEOUT_MS = 600000 }; /* which is no part of its loadTimeout */

/* Borrows from a Function's or Revision's spec.source. */
struct image {
    const char *reference; /* NULL if the source is code */
    int64_t port;
    const json_t *command, *args; /* arrays of strings, or NULL for the image's own */
};

struct image image_read(const json_t *source);

/* -EINVAL unless text is [HOST[:PORT]/]NAME[:TAG][@DIGEST]. */
int image_check_reference(const char *text, struct error *err);

/* The last segment of a reference's name. */
struct slice image_short_name(const char *reference);
