#include "base/footprint.h"

#include "base/fs.h"
#include "base/text.h"

/* As proc(5) numbers them. */
enum { STATE = 3, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM, RESIDENT = 24 };

struct footprint footprint_of(pid_t process)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", process);
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    fs_read_file(AT_FDCWD, path, 4 * KIB, &text, &ignored);

    /* The name before them may itself hold spaces and brackets. */
    const char *name_end = strrchr(buffer_string(&text), ')');
    if (!name_end)
        return (struct footprint){-1, -1, -1};
    struct slice rest = slice_skip(slice_of(name_end), strlen(") "));
    int64_t fields[RESIDENT + 1] = {0};
    for (size_t i = STATE; i <= RESIDENT; i++)
        text_parse_number(slice_split(&rest, ' '), &fields[i]);

    int64_t tick_us = 1000000 / sysconf(_SC_CLK_TCK);
    int64_t own = fields[USER] + fields[SYSTEM];
    return (struct footprint){
        .cpu_us = own * tick_us,
        .family_cpu_us = (own + fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM]) * tick_us,
        .resident_bytes = fields[RESIDENT] * sysconf(_SC_PAGESIZE),
    };
}
