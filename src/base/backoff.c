#include "base/backoff.h"

#include "base/macros.h"
#include "base/random.h"

int64_t backoff_delay(int64_t first_ms, int64_t longest_ms, int64_t failures)
{
    int64_t delay = first_ms;
    for (int64_t i = 1; i < failures && delay > 0 && delay < longest_ms; i++)
        delay *= 2;
    delay = MIN(delay, longest_ms);

    uint64_t chance;
    random_fill(&chance, sizeof chance);
    int64_t spread = delay / 5;
    return delay - spread + (int64_t)(chance % (uint64_t)(2 * spread + 1));
}
