/* The NATS driver, as far as it is part of the program: it loads the rest, which is in nats/. */
#include <dlfcn.h>

#include "base/alloc.h"
#include "base/installation.h"
#include "base/text.h"
#include "queue/driver.h"

static bool nats_exists(const char *location)
{
    (void)location;
    return true;
}

/* NULL, with err filled, if it cannot be had. */
static const struct queue_module *load_module(struct error *err)
{
    AUTO_FREE char *path = installation_path("kaon-queue-nats.so");
    if (access(path, F_OK) < 0) {
        error_say(err, -ENOTSUP,
                  "this Kaon cannot keep its queue in NATS: %s is missing. Install the package "
                  "kaon-nats, or build Kaon with the NATS C client (libnats 3.4 or later)",
                  path);
        return NULL;
    }

    /* Never closed, since the client's threads outlast its connections. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct queue_module *module = library ? dlsym(library, "kaon_queue_module") : NULL;
    if (module && text_equal(module->version, KAON_VERSION))
        return module;
    if (module)
        error_say(err, -ENOTSUP, "%s belongs to Kaon %s, and this is " KAON_VERSION, path,
                  module->version);
    else
        error_say(err, -ENOTSUP, "cannot load the NATS queue: %s", dlerror());
    return NULL;
}

static int nats_open(uv_loop_t *loop, const char *location, const struct queue_options *options,
                     struct queue **ret, struct error *err)
{
    const struct queue_module *module = load_module(err);
    return module ? module->open(loop, location, options, ret, err) : -ENOTSUP;
}

static int nats_check(const char *location, struct error *err)
{
    const struct queue_module *module = load_module(err);
    return module ? module->check(location, err) : -ENOTSUP;
}

const struct queue_driver queue_nats = {"nats", nats_exists, nats_open, nats_check};
