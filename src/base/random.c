#include "base/random.h"

#include <sys/random.h>

#include "base/alloc.h"
#include "base/encoding.h"

void random_fill(void *bytes, size_t count)
{
    for (size_t filled = 0; filled < count;) {
        ssize_t got = getrandom((char *)bytes + filled, count - filled, 0);
        if (got < 0 && errno != EINTR)
            abort(); /* Going on would hand out guessable keys. */
        filled += got > 0 ? (size_t)got : 0;
    }
}

char *random_hex(size_t count)
{
    AUTO_FREE char *bytes = xcalloc(count, 1);
    random_fill(bytes, count);
    return hex_encode((struct slice){bytes, count});
}
