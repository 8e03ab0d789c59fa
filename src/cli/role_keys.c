/* `kaon role-keys NAME` runs first in a role's pod, so that the role itself never has the secrets
 * that its token is made from. */
#include "cli/role_keys.h"

#include "base/fs.h"
#include "base/text.h"
#include "cli/command.h"
#include "model/briefing.h"
#include "model/token.h"

static const struct key_file {
    const char *field, *name;
} key_files[] = {
    {"apiToken", "api.token"},
    {"roleToken", "role.token"},
    {"adminToken", DATA_ADMIN_TOKEN},
    {"adminDigest", "admin.digest"},
};

static int read_files(const char *folder, json_t *keys, struct error *err)
{
    for (const struct key_file *file = key_files; file < key_files + ARRAY_LEN(key_files); file++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, file->name);
        AUTO_FREE char *text = NULL;
        int r = token_read(path, &text, err);
        if (r == 0)
            json_object_set_new(keys, file->field, json_text(slice_of(text)));
        else if (r != -ENOENT)
            return r;
    }
    return 0;
}

int role_keys_read(const char *folder, const char *name, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *keys = json_object();
    int r = read_files(folder, keys, err);
    if (r < 0)
        return r;
    if (json_at(keys, "roleToken") && json_at(keys, "adminToken")) {
        *ret = briefing_for_role(keys, name);
        return 0;
    }

    /* It must then hold what `kaon role-keys` wrote for this role. */
    AUTO_JSON json_t *sample = json_pack("{ss ss}", "roleToken", "", "adminToken", "");
    AUTO_JSON json_t *needed = briefing_for_role(sample, name);
    for (const struct key_file *file = key_files; file < key_files + ARRAY_LEN(key_files); file++)
        if (json_at(needed, file->field) && !json_at(keys, file->field))
            return error_say(err, -ENOENT,
                             "%s must hold role.token and " DATA_ADMIN_TOKEN
                             ", or what \"kaon role-keys\" makes of them",
                             folder);
    *ret = take_ptr(&keys);
    return 0;
}

static int write_keys(const struct arguments *arguments, struct error *err)
{
    AUTO_JSON json_t *keys = NULL;
    int r = role_keys_read(arguments->words[1], arguments->words[0], &keys, err);
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(key_files); i++) {
        const char *text = json_text_at(keys, key_files[i].field, NULL);
        AUTO_FREE char *path = xasprintf("%s/%s", arguments->words[2], key_files[i].name);
        if (text)
            r = fs_replace_file(AT_FDCWD, path, 0400, slice_of(text), err);
    }
    return r;
}

const struct command role_keys_command = {
    .name = "role-keys",
    .operands = "ROLE FROM TO",
    .least_words = 3,
    .most_words = 3,
    .details =
        "Makes a role's own tokens in the folder TO, from role.token and admin.token in the\n"
        "folder FROM. The Helm chart runs this in an init container.",
    .run = write_keys,
};
