#include "compat/kubeless/translate.h"

static const struct foreign_kind kubeless_kinds[] = {
    {"Function", kubeless_translate_function},
    {"HTTPTrigger", kubeless_translate_http, .suffix = "http"},
    {"CronJobTrigger", kubeless_translate_cron, .suffix = "cronjob"},
    {"KafkaTrigger", kubeless_translate_kafka, .suffix = "kafka"},
    {"NATSTrigger", kubeless_translate_nats, .suffix = "nats"},
    {0},
};

const struct platform platform_kubeless = {KUBELESS, "kubeless.io", kubeless_kinds};
