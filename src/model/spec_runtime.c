/* The schema of a Runtime's spec. */
#include "model/links.h"
#include "model/specs.h"

#define LARGEST_SCRIPTS MIB

#define COMMAND                                                                                \
    {                                                                                          \
        "command", SCHEMA_LIST, .required = true, .item = &spec_text, .max = SPEC_LONGEST_LIST \
    }
#define PACKAGE                                                      \
    {                                                                \
        "package", SCHEMA_TEXT, .check_text = spec_check_filled_line \
    }
#define IMAGE                                                      \
    {                                                              \
        "image", SCHEMA_TEXT, .check_text = spec_check_filled_line \
    }

static const struct schema a_pattern = {.type = SCHEMA_TEXT, .check_text = spec_check_filled_line};
static const struct schema patterns = SPEC_LIST_OF(NULL, &a_pattern);
static const struct schema a_file_name = {.type = SCHEMA_TEXT, .check_text = name_check_file};
static const struct schema a_slot_count = {
    .type = SCHEMA_INTEGER, .min = 1, .max = SPEC_MOST_SLOTS};

/* Running */

static int check_scripts(json_t *scripts, struct fault *fault)
{
    return spec_check_map_size(scripts, LARGEST_SCRIPTS, fault);
}

static int check_run(json_t *run, struct fault *fault)
{
    if (json_at(run, "files") && json_at(run, "scripts"))
        return fault_say(fault, "scripts", "takes the place of files; give only one of them");
    return 0;
}

static int check_host(const char *text, struct error *err)
{
    if (*text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.")])
        return 0;
    return error_say(err, -EINVAL, "must be a host name in lower case");
}

static const struct schema a_host = {.type = SCHEMA_TEXT, .check_text = check_host};

static const struct schema sidecar_fields[] = {
    {"image", SCHEMA_TEXT, .required = true, .check_text = spec_check_filled_line},
    SPEC_LIST_OF("command", &spec_text),
    SPEC_LIST_OF("args", &spec_text),
    SPEC_VARIABLES("env"),
    {"folder", SCHEMA_TEXT, .check_text = links_check_path},
    SPEC_LIST_OF("hosts", &a_host),
    {0},
};

static const struct schema run_fields[] = {
    COMMAND,
    PACKAGE,
    IMAGE,
    SPEC_LIST_OF("locate", &spec_text),
    {"files", SCHEMA_TEXT, .check_text = name_check_file},
    {"scripts", SCHEMA_MAP, .check_key = name_check_file, .item = &spec_text,
     .check = check_scripts},
    SPEC_LIST_OF("paths", &a_pattern),
    SPEC_VARIABLES("env"),
    {"forks", SCHEMA_BOOLEAN},
    SPEC_LIST_OF("ownNetwork", &spec_name),
    {"sidecar", SCHEMA_RECORD, .fields = sidecar_fields},
    {0},
};

/* Building */

static const struct schema tool_fields[] = {
    {"program", SCHEMA_TEXT, .required = true, .check_text = spec_check_filled_line},
    PACKAGE,
    SPEC_LIST_OF("when", &a_pattern),
    {"optional", SCHEMA_BOOLEAN},
    SPEC_LIST_OF("locate", &spec_text),
    SPEC_LIST_OF("paths", &a_pattern),
    {0},
};

static const struct schema a_tool = {.type = SCHEMA_RECORD, .fields = tool_fields};

static const struct schema inherit_fields[] = {
    SPEC_LIST_OF("variables", &a_pattern),
    SPEC_LIST_OF("files", &a_pattern),
    {0},
};

static const struct schema dependencies_fields[] = {
    SPEC_LIST_OF("when", &a_pattern),
    SPEC_LIST_OF("files", &a_pattern),
    {"folder", SCHEMA_TEXT, .required = true, .check_text = name_check_file},
    COMMAND,
    {0},
};

static const struct schema compile_fields[] = {
    SPEC_LIST_OF("when", &a_pattern),
    {"essential", SCHEMA_BOOLEAN},
    COMMAND,
    {0},
};

static const struct schema libraries_fields[] = {COMMAND, {0}};

static const struct schema custom_fields[] = {
    {"variable", SCHEMA_TEXT, .required = true, .check_text = name_check_variable},
    COMMAND,
    {0},
};

static const struct schema build_fields[] = {
    IMAGE,
    {"ignore", SCHEMA_MAP, .check_key = name_check_file, .item = &patterns},
    SPEC_LIST_OF("tools", &a_tool),
    {"inherit", SCHEMA_RECORD, .fields = inherit_fields},
    {"dependencies", SCHEMA_RECORD, .fields = dependencies_fields},
    {"compile", SCHEMA_RECORD, .fields = compile_fields},
    {0},
};

/* Pods. Kubernetes checks what is left unchecked here, and `kaon status` shows what it says. */

static const struct schema pod_fields[] = {
    {"labels", SCHEMA_MAP, .item = &spec_text},
    {"annotations", SCHEMA_MAP, .item = &spec_text},
    {"resources", SCHEMA_ANY},
    {"nodeSelector", SCHEMA_MAP, .item = &spec_text},
    {"tolerations", SCHEMA_ANY},
    {"affinity", SCHEMA_ANY},
    {"topologySpreadConstraints", SCHEMA_ANY},
    {"volumes", SCHEMA_ANY},
    {"volumeMounts", SCHEMA_ANY},
    {"runtimeClassName", SCHEMA_TEXT},
    {"priorityClassName", SCHEMA_TEXT},
    {"imagePullPolicy", SCHEMA_TEXT,
     .choices = (const char *[]){"Always", "IfNotPresent", "Never", NULL}},
    {"imagePullSecrets", SCHEMA_ANY},
    {0},
};

/* What differs for one style: see style.h. */

static const struct schema style_build_fields[] = {
    SPEC_LIST_OF("tools", &a_tool),
    {"libraries", SCHEMA_RECORD, .fields = libraries_fields},
    {"custom", SCHEMA_RECORD, .fields = custom_fields},
    {"dependencies", SCHEMA_RECORD, .fields = dependencies_fields},
    {"compile", SCHEMA_RECORD, .fields = compile_fields},
    {0},
};

static const struct schema style_fields[] = {
    {"findsHandler", SCHEMA_BOOLEAN},
    SPEC_LINKS("links"),
    {"secretsIn", SCHEMA_TEXT, .check_text = links_check_folder},
    SPEC_LIST_OF("markers", &a_file_name),
    {"build", SCHEMA_RECORD, .fields = style_build_fields},
    {0},
};

static const struct schema a_style = {.type = SCHEMA_RECORD, .fields = style_fields};

/* The whole */

static int check_extension(const char *text, struct error *err)
{
    if (text[0] == '.' && name_check_file(text, err) == 0)
        return 0;
    return error_say(err, -EINVAL, "must be a file extension such as .py");
}

static const struct schema an_extension = {.type = SCHEMA_TEXT, .check_text = check_extension};

static const struct schema pool_fields[] = {
    {"min", SCHEMA_INTEGER, .max = 1000},
    {"max", SCHEMA_INTEGER, .max = 1000},
    {0},
};

static const struct schema runtime_fields[] = {
    SPEC_LIST_OF("extensions", &an_extension),
    SPEC_LIST_OF("markers", &a_file_name),
    {"handler", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    SPEC_LIST_OF("styles", &spec_name),
    {"concurrency", SCHEMA_INTEGER, .min = 1, .max = SPEC_MOST_SLOTS},
    {"styleConcurrency", SCHEMA_MAP, .check_key = name_check, .item = &a_slot_count},
    {"byStyle", SCHEMA_MAP, .check_key = name_check, .item = &a_style},
    {"pool", SCHEMA_RECORD, .fields = pool_fields, .check = spec_check_min_below_max},
    {"images", SCHEMA_BOOLEAN},
    {"run", SCHEMA_RECORD, .fields = run_fields, .check = check_run},
    {"build", SCHEMA_RECORD, .fields = build_fields},
    {"pod", SCHEMA_RECORD, .fields = pod_fields},
    {0},
};

static int check_runtime(json_t *spec, struct fault *fault)
{
    static const char *const of_code[] = {"extensions", "markers", "handler", "styles",
                                          "byStyle",    "pool",    "run",     "build"};
    if (!json_bool_at(spec, "images", false))
        return json_at(spec, "run") ? 0 : fault_say(fault, "run", "is required");
    for (size_t i = 0; i < ARRAY_LEN(of_code); i++)
        if (json_at(spec, of_code[i]))
            return fault_say(fault, of_code[i], "is only for code, and this runtime runs images");
    return 0;
}

const struct schema spec_of_runtime = {
    .type = SCHEMA_RECORD, .fields = runtime_fields, .check = check_runtime};
