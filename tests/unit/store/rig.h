/* rig.h: a store on a loop of its own, with calls that wait for their answers. */
#pragma once

#include "unit.h"

#include "base/fs.h"
#include "base/text.h"
#include "store/driver.h"

enum { SHORT_HISTORY_CHANGES = 50, SHORT_HISTORY_BYTES = 64 * KIB };

struct rig {
    uv_loop_t loop;
    char *folder, *url;
    struct store *store;
};

struct answer {
    bool done;
    struct store_result result;
    uv_loop_t *waiting; /* while it is awaited */
};

static inline void release_answer(struct answer *answer)
{
    store_page_release(&answer->result.page);
}
#define AUTO_ANSWER CLEANUP(release_answer)

static inline void note(struct store_result *result, void *arg)
{
    struct answer *answer = arg;
    assert_false(answer->done);
    /* After a timer has called this, the loop would go on to sleep until the next. */
    if (answer->waiting)
        uv_stop(answer->waiting);
    *answer = (struct answer){true, *result};
    result->page = (struct store_page){0};
}

static inline int await(struct rig *rig, struct answer *answer)
{
    answer->waiting = &rig->loop;
    while (!answer->done)
        uv_run(&rig->loop, UV_RUN_ONCE);
    return answer->result.code;
}

static inline void open_with_history(struct rig *rig, int64_t changes, int64_t bytes)
{
    struct store_options options = {rig->url, changes, bytes};
    struct error err;
    if (store_open(&rig->loop, &options, &rig->store, &err) < 0)
        fail_msg("%s", err.message);
}

static inline void open_store(struct rig *rig)
{
    open_with_history(rig, 2000, 4 * MIB);
}

static inline void shorten_history(struct rig *rig)
{
    store_close(rig->store);
    open_with_history(rig, SHORT_HISTORY_CHANGES, SHORT_HISTORY_BYTES);
}

/* Each store has a folder, or a prefix in etcd, of its own. endpoint is NULL for SQLite. */
static inline struct rig *rig_new(const char *endpoint)
{
    struct rig *rig = xcalloc(1, sizeof *rig);
    uv_loop_init(&rig->loop);
    rig->folder = xasprintf("%s/kaon-store-XXXXXX", fs_temporary_folder());
    assert_non_null(mkdtemp(rig->folder));
    rig->url = endpoint ? xasprintf("etcd://%s%s", endpoint, strrchr(rig->folder, '/'))
                        : xasprintf("sqlite:%s/store", rig->folder);
    open_store(rig);
    return rig;
}

static inline int tear_down(void **fixture)
{
    AUTO_FREE struct rig *rig = *fixture;
    struct error err;
    store_close(rig->store);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    int r = fs_remove_tree(AT_FDCWD, rig->folder, &err);
    free(rig->folder);
    free(rig->url);
    return r < 0 ? r : uv_loop_close(&rig->loop);
}

/* The revision, or a negative errno. */
static inline int64_t commit(struct rig *rig, const struct store_commit *whole)
{
    struct answer answer = {0};
    store_commit(rig->store, whole, note, &answer);
    assert_false(answer.done);
    return await(rig, &answer) < 0 ? answer.result.code : answer.result.page.revision;
}

static inline int64_t change(struct rig *rig, enum store_action action, const char *key,
                             const char *value)
{
    struct store_change one = {action, key, slice_of(value)};
    return commit(rig, &(struct store_commit){.changes = &one, .change_count = 1});
}

static inline int64_t put(struct rig *rig, const char *key, const char *value)
{
    return change(rig, STORE_PUT, key, value);
}

static inline int64_t put_if(struct rig *rig, struct store_guard guard)
{
    struct store_change changes[] = {{STORE_PUT, "x/1", SLICE("1")},
                                     {STORE_PUT, "x/2", SLICE("2")}};
    return commit(rig, &(struct store_commit){&guard, 1, changes, 2});
}

static inline void put_numbered(struct rig *rig, size_t count)
{
    AUTO_FREE struct store_change *changes = xcalloc(count, sizeof *changes);
    for (size_t i = 0; i < count; i++)
        changes[i] = (struct store_change){STORE_PUT, xasprintf("n/%05zu", i), SLICE("")};
    assert_true(commit(rig, &(struct store_commit){.changes = changes, .change_count = count}) > 0);
    for (size_t i = 0; i < count; i++)
        free((char *)changes[i].key);
}

static inline char *filler(size_t size)
{
    return memset(xcalloc(size + 1, 1), 'x', size);
}

/* Each entry as "KEY=VALUE", with "<PREVIOUS" where there is one and "-" for no value. */
static inline void assert_page(const struct store_page *page, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < page->count; i++) {
        const struct store_entry *entry = &page->entries[i];
        struct slice value = entry->value.data ? entry->value : SLICE("-");
        buffer_printf(&text, "%s%s=%.*s", i ? " " : "", entry->key, SLICE_ARGS(value));
        if (entry->previous.data)
            buffer_printf(&text, "<%.*s", SLICE_ARGS(entry->previous));
    }
    assert_string_equal(buffer_string(&text), expected);
}

static inline struct answer read_range(struct rig *rig, struct store_range range)
{
    struct answer answer = {0};
    store_read(rig->store, &range, note, &answer);
    assert_int_equal(await(rig, &answer), 0);
    return answer;
}

static inline void assert_range(struct rig *rig, struct store_range range, const char *expected)
{
    AUTO_ANSWER struct answer answer = read_range(rig, range);
    assert_page(&answer.result.page, expected);
}

static inline struct answer changes_after(struct rig *rig, const char *prefix, int64_t after)
{
    struct answer answer = {0};
    store_watch(rig->store, &(struct store_watch){prefix, after}, note, &answer);
    await(rig, &answer);
    return answer;
}

static inline int try_watch(struct rig *rig, int64_t after)
{
    AUTO_ANSWER struct answer answer = changes_after(rig, "", after);
    return answer.result.code;
}

static inline void await_changes(struct rig *rig, const char *prefix, int64_t after,
                                 const char *expected)
{
    for (bool seen = false; !seen;) {
        AUTO_ANSWER struct answer answer = {0};
        store_watch(rig->store, &(struct store_watch){prefix, after, true}, note, &answer);
        assert_int_equal(await(rig, &answer), 0);
        after = answer.result.page.revision;
        seen = answer.result.page.count > 0;
        if (seen)
            assert_page(&answer.result.page, expected);
    }
}
