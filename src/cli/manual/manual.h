/* manual.h: the man pages, which the build has kaon write from its own tables. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

#define SETTINGS_PAGE "kaon-settings"

extern const struct command man_pages_command;

/* Such as "kaon-trigger-set". The caller frees it. */
char *manual_page_name(const struct command *command);

/* Each appends a whole page. */
void manual_write_overview(struct buffer *page);
void manual_write_command(struct buffer *page, const struct command *command);

/* From the tables of keys in docs/settings.md. Fails if it has none. */
int manual_write_settings(struct buffer *page, struct slice markdown, struct error *err);
