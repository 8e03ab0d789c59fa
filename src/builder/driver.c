#include "builder/driver.h"

#include "base/units.h"

char *step_blame_memory(const struct step_order *order)
{
    return xasprintf("it ran out of its %s of memory; raise --build-memory",
                     size_format(order->memory).text);
}
