#include "cli/foreign/server.h"

int foreign_session_open(const struct arguments *arguments, struct session **ret, struct error *err)
{
    struct given_flag namespace = {namespace_flags, arguments_value(arguments, "namespace", "")};
    struct arguments own = {.flags = &namespace, .flag_count = *namespace.value ? 1 : 0};
    return session_open(&own, ret, err);
}
