/* members.h: the other roles as followers of the store, and waiting for them.
 *
 * A member confirms revisions: "I have handled every change up to N". A sync request notes the
 * store's revision and waits until every live member has confirmed that much. In a cluster all of
 * this is the leader's, so it makes no difference which controller a member reaches. */
#pragma once

#include "controller/call.h"

struct member;
struct members;

/* Members have a moment to come before any sync is answered without them. */
struct members *members_new(struct controller *controller);

/* The member has a request open until member_leave. After that the pointer is not to be used. */
struct member *members_enter(struct members *members, const char *name);
void member_leave(struct member *member);

/* It is being stopped, so no sync waits for it until it starts over. */
void members_dismiss(struct members *members, const char *name);
bool members_has_dismissed(const struct members *members, const char *name);

/* It is listing, so it may be a new process that has handled nothing. */
void member_start_over(struct member *member);

/* Whether a sync has wanted more than it has confirmed. */
bool member_is_awaited(const struct member *member);

void members_list(const struct call *call);
void members_sync(const struct call *call);
void members_acknowledge(const struct call *call);
