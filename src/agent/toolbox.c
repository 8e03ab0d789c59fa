#include "agent/toolbox.h"

#include "sandbox/interpreter.h"

static int locate(const json_t *tool, char **ret, struct error *err)
{
    const char *name = json_text_at(tool, "program", "");
    AUTO_FREE char *on_path = interpreter_search(name, getenv("PATH"));
    if (!on_path)
        return error_say(err, -ENOENT,
                         "the runtime needs %s, which is not in its image; name one that has it in "
                         "the Runtime's spec.build.image",
                         name);

    const json_t *arguments = json_at(tool, "locate");
    AUTO_FREE const char **command = xcalloc(json_array_size(arguments) + 2, sizeof *command);
    command[0] = name;
    for (size_t i = 0; i < json_array_size(arguments); i++)
        command[i + 1] = json_text_at(json_array_get(arguments, i), "", "");
    return interpreter_locate((char *const *)command, NULL, ret, err);
}

/* *ret_path is NULL if the tool is optional, and absent. */
static int add_tool(const json_t *tool, const char *folder, char **ret_path, struct error *err)
{
    int r = locate(tool, ret_path, err);
    if (r < 0)
        return json_bool_at(tool, "optional", false) ? 0 : r;

    AUTO_FREE char *link = xasprintf("%s/%s", folder, basename(json_text_at(tool, "program", "")));
    if (symlink(*ret_path, link) < 0 && errno != EEXIST)
        return error_set(err, -errno, "link %s", link);
    return 0;
}

int toolbox_fill(const json_t *setup, const char *folder, char **ret_interpreter, struct error *err)
{
    const json_t *interpreter = json_at(setup, "interpreter");
    const json_t *tools = json_at(setup, "tools");
    *ret_interpreter = NULL;
    int r = interpreter ? add_tool(interpreter, folder, ret_interpreter, err) : 0;
    for (size_t i = 0; r == 0 && i < json_array_size(tools); i++) {
        AUTO_FREE char *path = NULL;
        r = add_tool(json_array_get(tools, i), folder, &path, err);
    }
    return r;
}
