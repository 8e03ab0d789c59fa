/* translate.h: the translators of Kubeless's kinds. Private to this folder. */
#pragma once

#include "compat/draft.h"
#include "compat/kubeless/kubeless.h"

void kubeless_translate_function(struct foreign *foreign);
void kubeless_translate_http(struct foreign *foreign);
void kubeless_translate_cron(struct foreign *foreign);
void kubeless_translate_kafka(struct foreign *foreign);
void kubeless_translate_nats(struct foreign *foreign);

/* Reads a Function's content, its type, its checksum and its deps into spec.source and spec.build.
 * handler is well formed, and extension is that of the language's files. */
void kubeless_read_code(struct field *spec, const char *handler, const char *extension,
                        struct draft *function);

struct draft *kubeless_draft_trigger(struct foreign *foreign, const char *type);
void kubeless_read_function_name(struct field *spec, struct draft *trigger);
