/* location.h: what follows "nats:" in a queue's URL.
 *
 *   //HOST:PORT[,HOST:PORT...][/NAME][?replicas=N&ca=FILE&cert=FILE&key=FILE&credentials=FILE] */
#pragma once

#include "base/error.h"

struct location {
    char *servers;                       /* with commas between them */
    char *name;                          /* of the stream */
    int replicas;                        /* 0 if not given */
    char *ca, *cert, *key, *credentials; /* paths, or NULL */
};

/* No message repeats a part that could be a password. */
int location_parse(const char *text, struct location *ret, struct error *err);

void location_release(struct location *location);
