/* The list of commands. help.c divides it into parts. */
#include "base/text.h"
#include "cli/canary.h"
#include "cli/command.h"
#include "cli/completion/completion.h"
#include "cli/doctor/checks.h"
#include "cli/manual/manual.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/session.h"

const struct command *const commands[] = {
    &init_command,
    &serve_command,
    &run_command,
    &deploy_command,
    &call_command,
    &console_command,
    &result_command,
    &logs_command,
    &status_command,
    &top_command,
    &rollback_command,
    &cancel_command,
    &canary_wait_command,
    &canary_promote_command,
    &canary_abort_command,
    &canary_retry_command,
    &trigger_set_command,
    &trigger_types_command,
    &trigger_preview_command,
    &trigger_pause_command,
    &trigger_resume_command,
    &trigger_fire_command,
    &trigger_history_command,
    &publish_command,
    &topics_list_command,
    &topics_purge_command,
    &dead_letters_list_command,
    &dead_letters_show_command,
    &dead_letters_replay_command,
    &dead_letters_purge_command,
    &secret_set_command,
    &config_set_command,
    &get_command,
    &apply_command,
    &diff_command,
    &convert_command,
    &delete_command,
    &login_command,
    &logout_command,
    &token_create_command,
    &token_list_command,
    &token_revoke_command,
    &audit_command,
    &backup_command,
    &restore_command,
    &keys_list_command,
    &keys_rotate_command,
    &gc_command,
    &runtime_test_command,
    &doctor_command,
    &help_command,
    &completion_command,
    &version_command,
    &role_command,
    &role_keys_command,
    &complete_command,
    &man_pages_command,
    NULL,
};

struct slice command_group(const struct command *command)
{
    return (struct slice){command->name, strcspn(command->name, " ")};
}

const char *command_verb(const struct command *command)
{
    const char *space = strchr(command->name, ' ');
    return space ? space + 1 : "";
}

/* verb is NULL for any. */
static const struct command *find(const char *group, const char *verb)
{
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(command_group(*command), slice_of(group)) &&
            (!verb || text_equal(command_verb(*command), verb)))
            return *command;
    return NULL;
}

const struct command *command_leader(const char *group)
{
    return find(group, NULL);
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

int command_find(const char *const *words, size_t count, const struct command **ret,
                 size_t *ret_used, struct error *err)
{
    const char *first = words[0], *second = count > 1 ? words[1] : "";
    if (asks_for_help(first) || text_equal(first, "--version"))
        first = asks_for_help(first) ? help_command.name : version_command.name;

    const struct command *leader = command_leader(first), *member = find(first, second);
    if (!leader)
        return refuse_command(first, err);
    if (*command_verb(leader) && member) {
        *ret = member;
        *ret_used = 2;
    } else if (*command_verb(leader) && !asks_for_help(second)) {
        return refuse_verb(leader, second, err);
    } else if (*command_verb(leader) && count == 2) {
        *ret = &help_command; /* with the group as its operand */
        *ret_used = 0;
    } else {
        *ret = leader;
        *ret_used = 1;
    }
    return 0;
}

/* How many words it takes, if word is a flag that most commands have; else 0. */
static size_t common_flag_length(const char *word)
{
    static const struct command common = {.flags = {session_flags, format_flags}};
    if (word[0] != '-' || !word[1])
        return 0;
    struct slice spelling = {word, word[1] == '-' ? strcspn(word, "=") : 2};
    const struct flag *flag = command_flag_spelled(&common, spelling);
    if (!flag || !flag->value)
        return 0;
    return word[spelling.length] ? 1 : 2;
}

size_t command_count_leading(const char *const *words, size_t count)
{
    size_t leading = 0, length;
    while (leading < count && (length = common_flag_length(words[leading])))
        leading += length;
    return MIN(leading, count);
}

int command_take(const char **words, size_t count, const struct command **ret, size_t *ret_used,
                 struct error *err)
{
    size_t leading = command_count_leading(words, count);
    if (leading == count)
        return usage_error(err, "a command must follow these flags, such as \"status\"");
    int r = command_find(words + leading, count - leading, ret, ret_used, err);
    if (r < 0)
        return r;

    /* So that help and version also work through an alias such as "kaon -n shop". */
    if (*ret == &help_command || *ret == &version_command)
        *ret_used += leading;
    else
        memmove(words + *ret_used, words, leading * sizeof *words);
    return 0;
}

static int run_version(const struct arguments *arguments, struct error *err)
{
    (void)arguments;
    (void)err;
    print("kaon " KAON_VERSION);
    return 0;
}

const struct command version_command = {
    .name = "version",
    .summary = "Show this program's version",
    .example = "kaon version",
    .run = run_version,
};
