/* replay.c: runs a target on each file of a folder, with no need of Clang. */
#include "base/fs.h"
#include "fuzz.h"

static bool replay(DIR *folder, const char *name)
{
    AUTO_BUFFER struct buffer file = {0};
    struct error err;
    fprintf(stderr, "%s\n", name);
    REQUIRE(fs_read_file(dirfd(folder), name, MIB, &file, &err) == 0 && file.length > 0);

    /* With no room to spare, so that the sanitizer sees a read past the end. */
    AUTO_FREE char *exact = memcpy(xmalloc(file.length), file.data, file.length);
    return fuzz_target((struct slice){exact, file.length});
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    AUTO_FOLDER DIR *folder = opendir(argv[1]);
    REQUIRE(folder);

    size_t count = 0, taken = 0;
    for (const struct dirent *entry; (entry = fs_next_entry(folder)); count++)
        taken += replay(folder, entry->d_name);
    printf("%zu of %zu were taken as valid\n", taken, count);

    /* A corpus that lies all on one side no longer fits its target. */
    REQUIRE(taken > 0 && taken < count);
    return 0;
}
