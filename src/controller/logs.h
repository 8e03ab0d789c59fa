/* logs.h: takes functions' log lines from the executor and serves them to users.
 *
 * One thread owns the files and does the jobs in order, so a reader sees all that has been
 * acknowledged, and a follower misses nothing between the old lines and the new. */
#pragma once

#include "controller/call.h"
#include "store/store.h"

struct logs;

struct logs *logs_new(struct controller *controller);

/* Deletes the logs of every function that is not among uids, which are all the store's keys of that
 * kind. */
void logs_keep_only(struct logs *logs, const struct store_page *uids);

/* Deletes one function's logs, and ends the streams that follow them. */
void logs_remove(struct logs *logs, const char *uid);

void logs_receive(const struct call *call);
void logs_serve(const struct call *call);
