#include "builder/local/toolchain.h"

#include <gnu/libc-version.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/fs.h"
#include "base/installation.h"
#include "base/map.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "sandbox/interpreter.h"
#include "sandbox/launcher.h"

enum { MOST_ANSWERS = 256 };

struct answer {
    int64_t given_at;
    struct digest state; /* of the program on PATH and of the real one, then */
    char real_path[];
};

struct toolchains {
    pthread_mutex_t lock;
    struct map answers; /* by the question */
};

struct search {
    struct toolchains *toolchains;
    int64_t max_age_ms;
    struct buffer facts; /* that the fingerprint is made of */
    json_t *programs, *paths;
};

struct toolchains *toolchains_new(void)
{
    struct toolchains *toolchains = xmalloc(sizeof *toolchains);
    *toolchains = (struct toolchains){.lock = PTHREAD_MUTEX_INITIALIZER};
    return toolchains;
}

/* An installer may keep a file's time of modification, but cannot keep its time of change. */
static void describe_file(const char *path, struct buffer *out)
{
    struct stat status = {0};
    stat(path, &status);
    buffer_printf(out, "%s %jd %jd.%ld\n", path, (intmax_t)status.st_size,
                  (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static struct digest state_of(const char *name, const char *real_path)
{
    AUTO_FREE char *on_path = interpreter_search(name, getenv("PATH"));
    AUTO_BUFFER struct buffer state = {0};
    describe_file(on_path ? on_path : "", &state);
    describe_file(real_path, &state);
    return digest_of(buffer_slice(&state));
}

static char *recall(const struct search *search, struct slice question, const char *name)
{
    struct toolchains *toolchains = search->toolchains;
    pthread_mutex_lock(&toolchains->lock);
    const struct answer *answer = map_get(&toolchains->answers, question);
    bool holds = answer && clock_now_ms() - answer->given_at <= search->max_age_ms &&
                 text_equal(answer->state.text, state_of(name, answer->real_path).text);
    char *real_path = holds ? xstrdup(answer->real_path) : NULL;
    pthread_mutex_unlock(&toolchains->lock);
    return real_path;
}

static void memorize(struct toolchains *toolchains, struct slice question, const char *name,
                     const char *real_path)
{
    size_t size = strlen(real_path) + 1;
    struct answer *answer = xmalloc(sizeof *answer + size);
    *answer = (struct answer){clock_now_ms(), state_of(name, real_path)};
    memcpy(answer->real_path, real_path, size);

    pthread_mutex_lock(&toolchains->lock);
    struct map *answers = &toolchains->answers;
    free(map_put(answers, question, answer));
    MAP_FOR_EACH(oldest, answers)
        if (map_size(answers) > MOST_ANSWERS)
            free(map_remove(answers, slice_of(oldest->key)));
    pthread_mutex_unlock(&toolchains->lock);
}

/* definition is a tool, or a Runtime's run: it may have `locate` and `package`. */
static int locate(const struct search *search, const char *name, const json_t *definition,
                  char **ret, struct error *err)
{
    const json_t *arguments = json_at(definition, "locate");
    AUTO_FREE const char **command = xcalloc(json_array_size(arguments) + 2, sizeof *command);
    AUTO_BUFFER struct buffer question = {0};
    buffer_append(&question, slice_of(command[0] = name));
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        command[i + 1] = json_string_value(json_array_get(arguments, i));
        buffer_printf(&question, "\n%s", command[i + 1]);
    }

    *ret = recall(search, buffer_slice(&question), name);
    if (*ret)
        return 0;
    int r = interpreter_locate((char *const *)command, json_text_at(definition, "package", NULL),
                               ret, err);
    if (r == 0)
        memorize(search->toolchains, buffer_slice(&question), name, *ret);
    return r;
}

static void add_program(struct search *search, const char *name, const char *real_path)
{
    const char *slash = strrchr(name, '/');
    json_object_set_new(search->programs, slash ? slash + 1 : name, json_text(slice_of(real_path)));
    describe_file(real_path, &search->facts);
}

static void add_paths(struct search *search, const json_t *paths, const char *real_path)
{
    AUTO_FREE char *copy = xstrdup(real_path);
    char *folder = dirname(copy);
    const char *prefix = text_equal(strrchr(folder, '/'), "/bin") ? dirname(folder) : folder;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        json_array_append_new(search->paths, path[0] == '/' ? json_string(path)
                                                            : json_sprintf("%s/%s", prefix, path));
    }
}

static int add_tool(struct search *search, const json_t *tool, struct error *err)
{
    const char *name = json_text_at(tool, "program", "");
    AUTO_FREE char *real_path = NULL;
    int r = locate(search, name, tool, &real_path, err);
    bool is_usable = r == 0 && !fs_path_within(real_path, "/tmp");
    if (!is_usable && json_bool_at(tool, "optional", false))
        return 0;
    if (r < 0)
        return r;
    add_program(search, name, real_path);
    add_paths(search, json_at(tool, "paths"), real_path);
    return 0;
}

/* A new version of Kaon may bring new build scripts. */
static uint64_t stamp_of_files(const json_t *runtime)
{
    const char *files = json_text_at(runtime, "spec.run.files", NULL);
    if (!files)
        return 0;
    AUTO_FREE char *runtimes = installation_path("runtimes");
    AUTO_FREE char *folder = xasprintf("%s/%s", runtimes, files);
    return bundle_stamp(folder, "", &(struct bundle_limits){GIB, 10000});
}

int toolchains_find(struct toolchains *toolchains, const json_t *runtime, const json_t *tools,
                    int64_t max_age_ms, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *programs = json_object();
    AUTO_JSON json_t *paths = json_array();
    struct search search = {toolchains, max_age_ms, .programs = programs, .paths = paths};

    const char *name = launcher_interpreter_name(runtime);
    AUTO_FREE char *interpreter = NULL;
    int r = name ? locate(&search, name, json_at(runtime, "spec.run"), &interpreter, err) : 0;
    if (interpreter)
        add_program(&search, name, interpreter);
    for (size_t i = 0; r == 0 && i < json_array_size(tools); i++)
        r = add_tool(&search, json_array_get(tools, i), err);

    AUTO_BUFFER struct buffer facts = search.facts;
    if (r < 0)
        return r;
    buffer_printf(&facts, "glibc %s\n", gnu_get_libc_version());
    struct digest identity = digest_of(buffer_slice(&facts));
    buffer_printf(&facts, "%" PRIu64, stamp_of_files(runtime));
    *ret = json_pack("{ss ss s{sO sO so*}}", "fingerprint", digest_of(buffer_slice(&facts)).text,
                     "identity", identity.text, "setup", "programs", programs, "paths", paths,
                     "interpreter", interpreter ? json_text(slice_of(interpreter)) : NULL);
    return 0;
}
