/* address.h: the names of the queue's mailboxes and logs.
 *
 *   calls/NAMESPACE/TARGET            async calls of one function, or of one revision
 *   lane/NAMESPACE/TRIGGER/UID/LANE   a trigger's events for one of its lanes
 *   topic/NAMESPACE/TOPIC             events that no trigger wants yet
 *   log/NAMESPACE/TRIGGER/UID         a trigger's history and position */
#pragma once

#include "base/slice.h"

#define ADDRESS_CALLS_PREFIX "calls/"
#define ADDRESS_LANE_PREFIX "lane/"

enum address_kind { ADDRESS_CALLS, ADDRESS_LANE, ADDRESS_TOPIC, ADDRESS_LOG };

/* Borrows from the text that was parsed. Parts that a kind lacks are empty. */
struct address {
    enum address_kind kind;
    struct slice namespace, name, uid, lane;
};

struct address address_parse(const char *text);

/* The caller frees each of these. */
char *address_of_calls(const char *namespace, const char *target);
char *address_of_lane(const char *namespace, const char *trigger, const char *uid,
                      const char *lane);
char *address_of_topic(const char *namespace, const char *topic);
char *address_of_log(const char *namespace, const char *trigger, const char *uid);
