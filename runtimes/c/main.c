/* The c runtime: opens the function's shared object, then serves it or forks those that will. */
#include <dlfcn.h>
#include <glob.h>

#include "c/call.h"
#include "c/template.h"
#include "native/command.h"
#include "native/control.h"
#include "native/event.h"
#include "native/slots.h"

enum { STACK_SIZE = MIB };

#define USUAL_LIBRARY "./function.so"

/* FILE.so if the handler is FILE.FUNCTION, else the usual name, else the only one. */
static char *find_library(const char *handler)
{
    const char *dot = strrchr(handler, '.');
    AUTO_FREE char *named = xasprintf("./%.*s.so", dot ? (int)(dot - handler) : 0, handler);
    if (access(named, F_OK) == 0)
        return take_ptr(&named);
    if (access(USUAL_LIBRARY, F_OK) == 0)
        return xstrdup(USUAL_LIBRARY);

    CLEANUP(globfree) glob_t found = {0};
    if (glob("./*.so", 0, NULL, &found) != 0 || found.gl_pathc != 1)
        control_fail("there is no function.so, which a Makefile must make with `cc -shared -fPIC`. "
                     "The function has %s",
                     command_describe_files(command_list_files("")));
    return xstrdup(found.gl_pathv[0]);
}

static kaon_handler *load_handler(const char *handler)
{
    AUTO_FREE char *path = find_library(handler);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        control_fail("%s", dlerror());

    const char *dot = strrchr(handler, '.');
    const char *name = dot ? dot + 1 : *handler ? handler : "handler";
    kaon_handler *found = (kaon_handler *)dlsym(library, name);
    if (!found)
        control_fail("%s\nDefine void %s(const struct kaon_event *, struct kaon_context *), not "
                     "static, or name another function with the handler setting",
                     dlerror(), name);
    return found;
}

int main(void)
{
    call_capture_output();
    const json_t *load = control_await_load();
    struct function function = {
        .handler = load_handler(json_text_at(load, "handler", "")),
        .context = event_describe_function(load),
        .call_socket = json_text_at(load, "call.socket", NULL),
        .call_token = json_text_at(load, "call.token", NULL),
    };
    struct slots slots = {
        .listener = LISTENER_FD,
        .control = CONTROL_FD,
        .stack_size = json_int_at(load, "concurrency", 1) > 1 ? STACK_SIZE : 0,
        .attend = call_attend,
        .arg = &function,
    };

    struct error obstacle;
    if (!json_bool_at(load, "template", false)) {
        control_say_loaded(NULL);
    } else if (template_check(&obstacle) < 0) {
        control_say_loaded(obstacle.message);
    } else {
        close(LISTENER_FD);
        control_say_loaded(NULL);
        slots.listener = template_become_instance();
        slots.control = -1;
    }
    slots_serve(&slots);
}
