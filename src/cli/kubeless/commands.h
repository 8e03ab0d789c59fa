/* commands.h: the parts of `kaon kubeless`. Private to this folder. */
#pragma once

#include "cli/kubeless/resource.h"
#include "cli/payload.h"

/* The fields of a command whose only word is a name. */
#define ONE_NAME .operands = "NAME", .least_words = 1, .most_words = 1

extern const struct foreign_command kubeless_function_command, kubeless_call_command,
    kubeless_logs_command, kubeless_top_command, kubeless_trigger_command, kubeless_topic_command,
    kubeless_nats_publish_command, kubeless_autoscale_command;

/* What deploy and update take, and what they do with it. */
extern const struct foreign_flag kubeless_function_flags[];
int kubeless_edit_function(struct edition *edition, struct error *err);

/* Reads --from-file and --dependencies. old_handler is the one that the stored code was saved for.
 */
int kubeless_edit_code(struct edition *edition, const char *old_handler, struct error *err);

/* Appends a file, or what an http or https URL gives, to out. */
int kubeless_read(const char *place, struct buffer *out, struct error *err);

/* A map as KEY=VALUE,KEY=VALUE. The caller frees it. */
char *kubeless_describe_labels(const json_t *labels);
