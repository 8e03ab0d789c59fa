/* forks.h: the sockets of a pod's instances, and the record of which forks live. Loop thread only.
 */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "pod/calls.h"
#include "pod/inner.h"

/* The owner sets the first two, and leaves the rest zero. */
struct forks {
    struct calls *calls;
    struct inner *inner;
    struct map living; /* by number */
    int64_t last;      /* the highest number used */
};

/* A blocking socket for an instance to accept on. The caller closes it. */
int forks_listen(int64_t number, int *ret_fd, struct error *err);

/* Lets calls reach the socket of that number. */
void forks_publish(struct forks *forks, int64_t number);

/* Has the agent fork its template. Calls can come at once. number must be above last. */
int forks_start(struct forks *forks, int64_t number, struct error *err);

/* Each is false unless this is news of a living fork. */
bool forks_note_start(struct forks *forks, int64_t number);
bool forks_note_exit(struct forks *forks, int64_t number);

void forks_note_stop(struct forks *forks, int64_t number);
bool forks_is_stopping(const struct forks *forks, int64_t number);

/* The container has ended, with every instance. */
void forks_clear(struct forks *forks);

/* The numbers of the living, which the caller owns. */
json_t *forks_list(const struct forks *forks);
