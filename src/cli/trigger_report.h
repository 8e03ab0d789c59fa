/* trigger_report.h: what `kaon status` says of triggers. Each is first gathered as a JSON summary.
 */
#pragma once

#include "base/json.h"

/* function, unless it is NULL, is the only one whose lag and last error count. dead_letters is as
 * dead_letters_count gives it. The caller owns the result. */
json_t *trigger_summarize(const json_t *trigger, const char *function, int64_t dead_letters);

/* Both print an array of summaries, and nothing for an empty one. */
void trigger_report_table(const json_t *summaries);
void trigger_report_list(const json_t *summaries);

/* All that one summary holds, and the trigger's delivery policy. type may be NULL. */
void trigger_report_details(const json_t *summary, const json_t *trigger, const json_t *type);
