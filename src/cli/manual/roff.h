/* roff.h: writes a man page, with the macros of man(7). */
#pragma once

#include "base/buffer.h"

/* The title and the NAME section. */
void roff_begin(struct buffer *page, const char *name, int section, const char *summary);

/* Text that shows as it is written, within a line. */
void roff_append(struct buffer *page, struct slice text);

/* The same as lines of their own, after a request such as ".SH DESCRIPTION" unless that is NULL. */
void roff_text(struct buffer *page, const char *request, const char *text);

/* Lines that keep their breaks and spaces. */
void roff_example(struct buffer *page, const char *text);

/* A line such as "kaon-deploy(1)", followed by suffix. */
void roff_link(struct buffer *page, const char *name, int section, const char *suffix);
