/* options.h: the config and secret keys that mean the same to every broker. */
#pragma once

#include "triggers/delivery/source.h"

/* The lane's consumer group, from the key group or else the trigger's name. The caller owns it. */
char *options_group(const struct source_options *options);

/* For a key of type duration that has a default. */
int64_t options_duration_ms(const json_t *config, const char *key);

/* NULL if absent. A secret's keys have dots, which json_text_at would follow. */
const char *options_secret(const json_t *secret, const char *key);
