#include "native/lambda/identity.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"

#define TASK_ROOT "/var/task"

static PRINTF_LIKE(2, 3) void offer(const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *value = xvasprintf(format, args);
    va_end(args);
    setenv(name, value, false);
}

/* In a pod the link is a mount, which no path resolves through. */
static const char *task_root(const char *root)
{
    struct stat linked, code;
    bool is_linked = stat(TASK_ROOT, &linked) == 0 && stat(root, &code) == 0 &&
                     linked.st_dev == code.st_dev && linked.st_ino == code.st_ino;
    return is_linked ? TASK_ROOT : root;
}

/* As on Lambda the system's come first, or a package with its own libc would break the shell. */
static void offer_libraries(const char *root)
{
    Dl_info libc;
    if (!dladdr(gnu_get_libc_version(), &libc))
        return;
    int folder_length = (int)(basename(libc.dli_fname) - libc.dli_fname);
    offer("LD_LIBRARY_PATH", "%.*s:%s:%s/lib", folder_length, libc.dli_fname, root, root);
}

static void offer_log_names(const char *name, int64_t revision)
{
    char day[32];
    strftime(day, sizeof day, "%Y/%m/%d", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    offer("AWS_LAMBDA_LOG_GROUP_NAME", "/aws/lambda/%s", name);
    offer("AWS_LAMBDA_LOG_STREAM_NAME", "%s/[$LATEST]%032" PRIx64, day, (uint64_t)revision);
}

struct identity identity_set_variables(const json_t *load)
{
    const char *name = json_text_at(load, "function.name", "");
    const char *root = task_root(json_text_at(load, "root", "."));
    const char *region = getenv("AWS_REGION") ?: getenv("AWS_DEFAULT_REGION") ?: "us-east-1";
    struct identity identity = {
        .region = xstrdup(region),
        .arn = xasprintf("arn:aws:lambda:%s:" IDENTITY_ACCOUNT ":function:%s", region,
                         getenv("AWS_LAMBDA_FUNCTION_NAME") ?: name),
    };
    offer("AWS_REGION", "%s", identity.region);
    offer("AWS_DEFAULT_REGION", "%s", identity.region);
    offer("AWS_LAMBDA_FUNCTION_NAME", "%s", name);
    offer("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST");
    offer("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "%" PRId64,
          json_int_at(load, "function.memory", 0) / (int64_t)MIB);
    offer("AWS_LAMBDA_INITIALIZATION_TYPE", "on-demand");
    offer("_HANDLER", "%s", json_text_at(load, "handler", ""));
    offer("LAMBDA_TASK_ROOT", "%s", root);
    offer_log_names(name, json_int_at(load, "function.revision", 0));
    offer_libraries(root);
    return identity;
}
