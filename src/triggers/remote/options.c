#include "triggers/remote/options.h"

#include "base/units.h"
#include "model/scalar.h"

char *options_group(const struct source_options *options)
{
    const char *group = json_text_at(options->config, "group", NULL);
    if (!group)
        return xstrdup(options->consumer);
    return *options->lane ? xasprintf("%s.%s", group, options->lane) : xstrdup(group);
}

int64_t options_duration_ms(const json_t *config, const char *key)
{
    return scalar_amount_at(config, key, duration_parse, 0);
}

const char *options_secret(const json_t *secret, const char *key)
{
    return json_string_value(json_object_get(secret, key));
}
