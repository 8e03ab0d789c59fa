/* adoption.h: takes over the containers that an earlier executor left with the supervisor, and
 * clears away whatever else it left. */
#pragma once

#include "executor/local/local.h"

struct adoption;

/* Opens driver->keeper on the socket, which it takes. */
struct adoption *adoption_start(struct driver *driver, int socket);

/* A loaded container leaves its descriptors with the keeper, and takes them back when it ends. */
void adoption_leave_with_keeper(struct container *container);
void adoption_take_from_keeper(struct container *container);

/* A "running" or "reported" message from an adopted container's agent. */
void adoption_on_report(struct container *container, const json_t *message, int pidfd);

/* From an adopted container: its agent has reported, or never will. */
void adoption_on_settled(struct adoption *adoption);

bool adoption_is_complete(const struct adoption *adoption);

/* The adopt operation of driver.h. Frees driver->adoption. */
void adoption_offer(struct driver *driver,
                    void *(*claim)(const struct container_survivor *survivor, void *arg),
                    void *arg);
