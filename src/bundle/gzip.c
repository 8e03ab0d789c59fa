#include "bundle/gzip.h"

#include <zlib.h>

#include "base/fs.h"

enum { BLOCK_SIZE = 16 * KIB, GZIP_ONLY = 16 };

static bool has_member_at(int fd, off_t offset)
{
    unsigned char magic[2];
    return pread(fd, magic, sizeof magic, offset) == sizeof magic && magic[0] == 0x1f &&
           magic[1] == 0x8b;
}

/* Moves *offset past the member, and takes its contents from *budget. */
static int verify_member(int fd, off_t *offset, int64_t *budget, struct error *err)
{
    CLEANUP(inflateEnd) z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_ONLY) != Z_OK)
        abort(); /* Only for want of memory, as xmalloc does. */

    unsigned char input[BLOCK_SIZE], output[BLOCK_SIZE];
    int status = Z_OK;
    while (status == Z_OK && *budget > 0) {
        if (stream.avail_in == 0) {
            ssize_t got = pread(fd, input, sizeof input, *offset + (off_t)stream.total_in);
            if (got < 0)
                return error_set(err, -errno, "read the archive");
            stream.next_in = input;
            stream.avail_in = (uInt)got;
        }
        stream.next_out = output;
        stream.avail_out = sizeof output;
        status = inflate(&stream, Z_NO_FLUSH);
        *budget -= BLOCK_SIZE - stream.avail_out;
    }
    if (status != Z_OK && status != Z_STREAM_END)
        return error_say(err, -EINVAL, "the archive is truncated or damaged (gzip: %s)",
                         stream.msg ?: "its checksum is missing");
    *offset += (off_t)stream.total_in;
    return 0;
}

/* Some tars pad the last member with zeros. */
int gzip_verify(int fd, int64_t most_bytes, struct error *err)
{
    int r = 0;
    for (off_t offset = 0; r == 0 && most_bytes > 0 && has_member_at(fd, offset);)
        r = verify_member(fd, &offset, &most_bytes, err);
    return r;
}
