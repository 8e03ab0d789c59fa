#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/colour.h"
#include "cli/data_folder.h"
#include "cli/doctor/checks.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/serve.h"

#define DEFAULT_TIMEOUT "10s"

enum { LEVEL_WIDTH = 9, CHECK_WIDTH = 13 };

static const char *const level_names[] = {
    [LEVEL_OK] = "ok",
    [LEVEL_NOTE] = "note",
    [LEVEL_WARNING] = "warning",
    [LEVEL_ERROR] = "error",
};

void checkup_add(struct checkup *checkup, enum level level, const char *remedy, const char *format,
                 ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    json_array_append_new(checkup->findings,
                          json_pack("{ss ss so so*}", "check", checkup->check, "level",
                                    level_names[level], "message", json_text(slice_of(message)),
                                    "remedy", remedy ? json_text(slice_of(remedy)) : NULL));
}

static void checkup_release(struct checkup *checkup)
{
    session_close(&checkup->session);
    json_decref(checkup->findings);
    json_decref(checkup->document);
    json_decref(checkup->node);
    json_decref(checkup->functions);
    free(checkup->data_dir);
}

/* With a bad file, the other checks go by the defaults. */
static void check_settings(struct checkup *checkup)
{
    const char *path = arguments_value(checkup->arguments, "settings", NULL);
    struct error err;
    if (path && settings_read_file(path, &checkup->document, &err) < 0)
        checkup_add(checkup, LEVEL_ERROR, "Correct the file: the server does not start with it",
                    "%s", err.message);
    else if (path)
        checkup_add(checkup, LEVEL_OK, NULL, "%s is valid", path);

    checkup->document = checkup->document ?: json_object();
    if (tls_flags_apply(checkup->arguments, checkup->document, &err) < 0 ||
        settings_from_json(checkup->document, &checkup->settings, &err) < 0) {
        checkup_add(checkup, LEVEL_ERROR, "Correct the flags: the server does not start with them",
                    "%s", err.message);
        settings_from_json(NULL, &checkup->settings, &err);
    }
    const char *isolation = arguments_value(checkup->arguments, "isolation", NULL);
    if (isolation)
        checkup->settings.isolated = !text_equal(isolation, "none");
}

static const struct check {
    const char *name;
    void (*run)(struct checkup *checkup);
    bool is_of_this_machine;
} checks[] = {
    {"settings", check_settings},     {"server", check_server},
    {"functions", check_functions},   {"kernel", check_kernel, true},
    {"sandbox", check_sandbox, true}, {"cgroups", check_cgroups, true},
    {"network", check_network, true}, {"descriptors", check_descriptors, true},
    {"ports", check_ports, true},     {"tls", check_tls, true},
    {"disk", check_disk, true},       {"toolchains", check_toolchains, true},
};

static int64_t count_level(const json_t *findings, enum level level)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        count += text_equal(json_text_at(json_array_get(findings, i), "level", NULL),
                            level_names[level]);
    return count;
}

static void print_findings(const json_t *findings)
{
    AUTO_FREE char *margin = xasprintf("%*s", LEVEL_WIDTH + CHECK_WIDTH, "");
    size_t i;
    const json_t *finding;
    json_array_foreach(findings, i, finding) {
        AUTO_FREE char *lines = indent(margin, json_text_at(finding, "message", ""));
        const char *level = json_text_at(finding, "level", "");
        struct line line = {0};
        line_add(&line, tone_of_state(level), "%-*s", LEVEL_WIDTH, level);
        line_add(&line, TONE_PLAIN, "%-*s%s", CHECK_WIDTH, json_text_at(finding, "check", ""),
                 lines + MIN(strlen(margin), strlen(lines)));
        line_end(&line);
        if (json_at(finding, "remedy"))
            print("%s-> %s", margin, json_text_at(finding, "remedy", ""));
    }
    print("\n%s, %s.", counted(count_level(findings, LEVEL_ERROR), "error").text,
          counted(count_level(findings, LEVEL_WARNING), "warning").text);
}

static int read_flags(struct checkup *checkup, struct error *err)
{
    const struct arguments *arguments = checkup->arguments;
    if (choice_check_flag(arguments, "isolation", err) < 0)
        return WRONG_USAGE;
    if (name_check(arguments_value(arguments, "namespace", DEFAULT_NAMESPACE), err) < 0)
        return error_wrap(err, WRONG_USAGE, "--namespace");
    const char *timeout = arguments_value(arguments, "timeout", DEFAULT_TIMEOUT);
    if (duration_parse(timeout, &checkup->timeout_ms, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--timeout");
    return 0;
}

static int run_doctor(const struct arguments *arguments, struct error *err)
{
    CLEANUP(checkup_release)
    struct checkup checkup = {.findings = json_array(), .arguments = arguments};
    enum format format;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = read_flags(&checkup, err);
    if (r != 0)
        return r;

    for (const struct check *check = checks; check < checks + ARRAY_LEN(checks); check++) {
        checkup.check = check->name;
        if (!check->is_of_this_machine || (checkup.data_dir && !checkup.is_remote))
            check->run(&checkup);
    }
    bool is_well = count_level(checkup.findings, LEVEL_ERROR) == 0;
    AUTO_JSON json_t *report = json_pack("{sb sO}", "ok", is_well, "findings", checkup.findings);
    if (format == FORMAT_TEXT)
        print_findings(checkup.findings);
    else
        print_value(report, format);
    return is_well ? 0 : error_reported(err);
}

static const struct flag doctor_flags[] = {
    {"listen", "ADDRESS", "Where routes are to be served (" DEFAULT_LISTEN ")"},
    {"api", "ADDRESS", "Where the API is to be served (" DEFAULT_API ")"},
    {"invoke", "ADDRESS", "Where triggers are to call functions (a socket in the data folder)"},
    {"settings", "FILE", "The server's settings"},
    {"isolation", "namespaces|none", "As for kaon serve (namespaces)"},
    {"timeout", "DURATION", "How long a running server has for each answer (" DEFAULT_TIMEOUT ")"},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check the machine and the server, and give a remedy for each fault",
    .details = "Run it as the server's user, with its addresses and settings. It works with\n"
               "or without a running server; of a remote one it checks only what that reports.\n"
               "It changes nothing, and fails if it finds an error.",
    .example = "kaon doctor --listen :80 --settings kaon.yaml",
    .flags = {doctor_flags, tls_flags, format_flags, session_flags},
    .run = run_doctor,
};
