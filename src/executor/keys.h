/* keys.h: the public keys whose signatures agents are told to trust. Loop thread only.
 *
 * They are asked for at the start, when a revision comes that none of them signed, and from time
 * to time while a rotation is under way. */
#pragma once

#include "client/client.h"

struct keys;

/* on_known gets an array after each answer, and says whether that differs from the last. It takes a
 * reference to keep it. */
struct keys *keys_start(struct client *client,
                        void (*on_known)(json_t *trusted, bool has_changed, void *arg), void *arg);

/* Takes a revision's status.signatures, which may be NULL. */
void keys_note_signatures(struct keys *keys, const json_t *signatures);

/* Whether code with these signatures should wait for an answer that is on its way. */
bool keys_are_awaited(const struct keys *keys, const json_t *signatures);
