/* command.h: the commands and their flags, as tables that parsing, help, the man pages and
 * completion all read.
 *
 * Completion goes by the words for operands and values: FUNCTION, FILE and the others in
 * completion/offers.c, or choices such as "json|yaml". */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* The result of a command that was used wrongly, rather than one that failed. */
#define WRONG_USAGE (-EDOM)
#define usage_error(err, ...) error_say(err, WRONG_USAGE, __VA_ARGS__)

struct flag {
    const char *name;  /* without its dashes */
    const char *value; /* what help calls its value; NULL for a switch */
    const char *help;
    const char *field; /* the dotted path in an object that it sets, if any */
    char letter;
    bool repeats;
    const char *sets; /* what a switch puts in its field */
};

struct given_flag {
    const struct flag *flag;
    const char *value; /* "" for a switch */
};

/* What followed a command's name. The strings are the process's own arguments. */
struct arguments {
    const char **words;
    size_t word_count;
    struct given_flag *flags;
    size_t flag_count;
};

struct command {
    const char *name; /* one word, or two */
    const char *operands;
    size_t least_words, most_words;
    const char *summary; /* NULL keeps it out of help */
    const char *details;
    const char *example;
    const struct flag *flags[5]; /* each table ends with a flag that has no name */

    /* Returns 0, WRONG_USAGE or another negative errno. The caller prints err, unless it is
     * empty. */
    int (*run)(const struct arguments *arguments, struct error *err);

    /* If set, answers --help in the same way, for a command whose help depends on its flags. */
    int (*help)(const struct arguments *arguments, struct error *err);
};

/* In the order of help, then NULL. */
extern const struct command *const commands[];

extern const struct command serve_command, run_command, deploy_command, call_command, logs_command,
    status_command, rollback_command, cancel_command, init_command, runtime_test_command,
    trigger_set_command, trigger_types_command, trigger_preview_command, trigger_fire_command,
    trigger_history_command, publish_command, result_command, dead_letters_list_command,
    dead_letters_show_command, dead_letters_replay_command, dead_letters_purge_command,
    topics_list_command, topics_purge_command, trigger_pause_command, trigger_resume_command,
    secret_set_command, config_set_command, get_command, apply_command, diff_command,
    convert_command, delete_command, backup_command, restore_command, help_command, version_command,
    role_command, role_keys_command;
extern const struct command keys_list_command, keys_rotate_command, gc_command;

extern const struct command login_command, logout_command, token_create_command, token_list_command,
    token_revoke_command, audit_command;
extern const struct command top_command, console_command;

/* The first word of a command's name, and the second, which is empty if there is none. */
struct slice command_group(const struct command *command);
const char *command_verb(const struct command *command);

/* The first command whose name starts with that word, or NULL. */
const struct command *command_leader(const char *group);

/* Its flags in the order of help, which ends with --help. NULL past that. */
const struct flag *command_flag(const struct command *command, size_t index);

/* The flag of that name, or of a spelling such as "--name" or "-n". NULL if it has none. */
const struct flag *command_flag_named(const struct command *command, const char *name);
const struct flag *command_flag_spelled(const struct command *command, struct slice spelling);

/* Finds the command that words start with, and says how many of them name it. */
int command_find(const char *const *words, size_t count, const struct command **ret,
                 size_t *ret_used, struct error *err);

/* People also write "kaon -n shop get functions". How many of the first words are such flags. */
size_t command_count_leading(const char *const *words, size_t count);

/* As command_find, but past leading flags. It moves those to the start of the command's arguments,
 * which are the words from *ret_used on, so that a flag given again later wins. */
int command_take(const char **words, size_t count, const struct command **ret, size_t *ret_used,
                 struct error *err);

/* Reads what follows the command's name. The caller releases *ret. */
int arguments_parse(const struct command *command, const char *const *words, size_t count,
                    struct arguments *ret, struct error *err);
void arguments_release(struct arguments *arguments);

/* The last value of the named flag, or fallback if it was not given. */
const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback);
bool arguments_has(const struct arguments *arguments, const char *name);

/* Leaves *ret as it is if the flag was not given. The number must be from 1 to most. */
int arguments_count(const struct arguments *arguments, const char *name, int64_t most, int64_t *ret,
                    struct error *err);

/* NULL past the last word. */
const char *arguments_word(const struct arguments *arguments, size_t index);

/* Every command takes --help. */
extern const struct flag help_flag;
