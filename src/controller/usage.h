/* usage.h: the endpoints of the history that the console's charts show.
 *
 *   routers, executor ──► usage_keeper ──► usage_book ──► usage_view ──► GET .../usage
 *      (usage_sender)          └──► usage/history
 */
#pragma once

#include "controller/call.h"

void usage_receive(const struct call *call);
void usage_get(const struct call *call);
void usage_list(const struct call *call);
