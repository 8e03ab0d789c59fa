#include "model/brokers.h"

#include "base/text.h"

static const struct {
    const char *type, *library;
} brokers[] = {
    {"amqp", "librabbitmq"}, {"kafka", "librdkafka"}, {"mqtt", "libmosquitto"},
    {"nats", "libnats"},     {"redis", "libhiredis"},
};

bool brokers_explain_absence(const char *type, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(brokers); i++) {
        if (!text_equal(brokers[i].type, type))
            continue;
        error_say(err, -ENOENT,
                  "the trigger type \"%s\" is not installed on this server: install the package "
                  "kaon-%s, or build Kaon with %s",
                  type, type, brokers[i].library);
        return true;
    }
    return false;
}
