/* folder.h: a fixture that runs a test in an empty working folder of its own. */
#pragma once

#include "base/fs.h"

static int enter_folder(void **fixture)
{
    char *path = xasprintf("%s/kaon-test-XXXXXX", fs_temporary_folder());
    *fixture = path;
    return mkdtemp(path) ? chdir(path) : -1;
}

static int leave_folder(void **fixture)
{
    AUTO_FREE char *path = *fixture;
    struct error err;
    return chdir("/") < 0 ? -1 : fs_remove_tree(AT_FDCWD, path, &err);
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)
