#include <libgen.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/fs.h"
#include "bundle/bundle.h"
#include "unit.h"

#define LONG_NAME                                                                              \
    "a-name-that-is-much-longer-than-the-hundred-bytes-which-a-plain-tar-header-has-room-for-" \
    "größer.txt"

static const struct bundle_limits limits = {.bytes = MIB, .files = 100};
static struct error err;

/* Each test runs in an empty folder of its own. */
static int enter_folder(void **fixture)
{
    *fixture = xasprintf("%s/kaon-test-XXXXXX", fs_temporary_folder());
    return mkdtemp(*fixture) ? chdir(*fixture) : -1;
}

static int leave_folder(void **fixture)
{
    AUTO_FREE char *folder = *fixture;
    return fs_remove_tree(AT_FDCWD, folder, &err);
}

static void put(const char *path, mode_t mode, const char *text)
{
    AUTO_FREE char *copy = xstrdup(path);
    assert_int_equal(fs_make_folders(AT_FDCWD, dirname(copy), 0700, &err), 0);
    assert_int_equal(fs_replace_file(AT_FDCWD, path, mode, slice_of(text), &err), 0);
}

static int temporary(void)
{
    int fd;
    assert_int_equal(fs_open_temporary(".", &fd, &err), 0);
    return fd;
}

static int pack(const char *path)
{
    int fd = temporary();
    if (bundle_pack(path, "", &limits, fd, &err) < 0)
        fail_msg("%s", err.message);
    return fd;
}

static struct digest digest_at(int fd)
{
    struct digest digest;
    assert_int_equal(digest_file(fd, &digest, &err), 0);
    return digest;
}

static mode_t mode_at(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode & 07777;
}

static int unpack(int bundle, const char *digest)
{
    assert_int_equal(mkdir("out", 0700), 0);
    AUTO_CLOSE int dir = open("out", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return bundle_unpack(bundle, digest, dir, &err);
}

TEST(unpacked_files_are_readable_by_all_whatever_the_umask)
{
    put("in/lib/" LONG_NAME, 0600, "long");
    put("in/tool", 0700, "#!/bin/sh");
    assert_int_equal(symlink("lib/" LONG_NAME, "in/link"), 0);
    AUTO_CLOSE int bundle = pack("in");

    mode_t before = umask(077);
    assert_int_equal(unpack(bundle, digest_at(bundle).text), 0);
    umask(before);
    assert_int_equal(mode_at("out"), 0755);
    assert_int_equal(mode_at("out/lib"), 0755);
    assert_int_equal(mode_at("out/tool"), 0755);
    assert_int_equal(mode_at("out/lib/" LONG_NAME), 0644);

    AUTO_CLOSE int again = pack("out");
    assert_string_equal(digest_at(again).text, digest_at(bundle).text);
}

TEST(changed_bytes_are_never_unpacked)
{
    put("main.py", 0600, "good");
    AUTO_CLOSE int bundle = pack("main.py");
    struct digest digest = digest_at(bundle);
    assert_int_equal(pwrite(bundle, "evil", 4, 1024), 4);
    assert_int_equal(unpack(bundle, digest.text), -EBADMSG);
    assert_int_equal(rmdir("out"), 0);
}

TEST(a_bundle_is_neither_unwrapped_nor_filtered_again)
{
    put("in/.kaonignore", 0600, "!__pycache__");
    put("in/only/__pycache__/kept.pyc", 0600, "code");
    AUTO_CLOSE int bundle = pack("in");
    AUTO_CLOSE int again = temporary();
    assert_int_equal(bundle_pack_archive(bundle, &limits, again, &err), 0);
    assert_string_equal(digest_at(again).text, digest_at(bundle).text);

    AUTO_BUFFER struct buffer text = {0};
    assert_int_equal(bundle_read_file(again, "only/__pycache__/kept.pyc", 4, &text, &err), 0);
    assert_string_equal(buffer_string(&text), "code");
    assert_int_equal(bundle_read_file(again, ".kaonignore", 100, &text, &err), -ENOENT);
}

/* Stored functions name their code by digest, so a change here makes every deploy a new revision.
 */
TEST(the_format_stays_as_it_is)
{
    put("in/main.py", 0600, "pass\n");
    AUTO_CLOSE int from_text = temporary();
    assert_int_equal(bundle_pack_text("main.py", SLICE("pass\n"), from_text, &err), 0);
    AUTO_CLOSE int from_file = pack("in/main.py");
    AUTO_CLOSE int from_folder = pack("in");

    const char *expected =
        "sha256:1f0b09c8b2d4064cf29eeb9b0962e0bd1fdcaec6870f63d625f6c1935a031084";
    assert_string_equal(digest_at(from_text).text, expected);
    assert_string_equal(digest_at(from_file).text, expected);
    assert_string_equal(digest_at(from_folder).text, expected);
}

TEST(the_stamp_follows_only_what_would_be_packed)
{
    put("in/main.py", 0600, "one");
    uint64_t first = bundle_stamp("in", "", &limits);
    put("in/__pycache__/main.pyc", 0600, "clutter");
    assert_true(bundle_stamp("in", "", &limits) == first);
    put("in/main.py", 0600, "two");
    assert_true(bundle_stamp("in", "", &limits) != first);
}

TEST(a_pipe_is_refused_without_waiting_for_it)
{
    put("in/main.py", 0600, "pass");
    assert_int_equal(mkfifo("in/pipe", 0600), 0);
    AUTO_CLOSE int out = temporary();
    assert_int_equal(bundle_pack("in", "", &limits, out, &err), -EINVAL);
    assert_contains(err.message, "in: pipe is a device, pipe or socket");
    assert_int_equal(bundle_pack("in/pipe", "", &limits, out, &err), -EINVAL);
}

TEST(an_exact_pack_ignores_nothing_and_may_take_one_entry)
{
    put("in/.kaonignore", 0600, "*");
    put("in/layer/__pycache__/a.pyc", 0600, "a");
    assert_int_equal(symlink("../elsewhere", "in/layer/link"), 0);
    AUTO_CLOSE int folder = open("in", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int out = temporary();
    assert_int_equal(bundle_pack_exactly(folder, "absent", &limits, out, &err), -ENODATA);
    assert_int_equal(bundle_pack_exactly(folder, "layer", &limits, out, &err), 0);

    AUTO_BUFFER struct buffer text = {0};
    assert_int_equal(bundle_read_file(out, "layer/__pycache__/a.pyc", 9, &text, &err), 0);
    assert_int_equal(bundle_read_file(out, ".kaonignore", 9, &text, &err), -ENOENT);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(unpacked_files_are_readable_by_all_whatever_the_umask),
        IN_FOLDER(changed_bytes_are_never_unpacked),
        IN_FOLDER(a_bundle_is_neither_unwrapped_nor_filtered_again),
        IN_FOLDER(the_format_stays_as_it_is),
        IN_FOLDER(the_stamp_follows_only_what_would_be_packed),
        IN_FOLDER(a_pipe_is_refused_without_waiting_for_it),
        IN_FOLDER(an_exact_pack_ignores_nothing_and_may_take_one_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
