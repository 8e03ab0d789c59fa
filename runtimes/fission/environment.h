/* environment.h: a Fission environment image, which runs beside us and shares a folder with us. */
#pragma once

#include "base/json.h"
#include "native/loopback.h"

struct environment {
    int64_t version;
    bool names_code_by_uid;
    const char *folder;
    struct loopback address;
    const json_t *load; /* NULL until the agent has verified the code's signature */
};

/* Puts the code in the shared folder, and has the image load it. */
int environment_specialize(const struct environment *environment, struct error *err);

/* Carries the router's calls to the image. */
_Noreturn void environment_serve(struct environment *environment);

/* Answers at address as Fission's router does, on threads of its own. */
int environment_offer_router(const struct environment *environment, const char *address,
                             struct error *err);
