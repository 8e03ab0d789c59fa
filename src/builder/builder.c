#include "builder/builder.h"

#include "base/timer.h"

static void idle(void *arg)
{
    (void)arg;
}

int builder_start(const struct role *role, struct error *err)
{
    (void)err;
    timer_start(timer_new(role->loop, idle, NULL), 1000000000);
    role_announce_ready();
    return 0;
}
