/* mistakes.h: what to tell someone who typed a word that we do not know. Each returns WRONG_USAGE,
 * or 0 where it says so. */
#pragma once

#include "cli/command.h"
#include "model/kind.h"

int refuse_command(const char *word, struct error *err);

/* verb, which may be empty, is not one of the group that leader begins. */
int refuse_verb(const struct command *leader, const char *verb, struct error *err);

/* kind_find, but it also knows which command lists what is no object. */
int kind_read(const char *word, const struct kind **ret, struct error *err);

/* 0 if text is one of choices, which are written "a|b|c". what begins the message. */
int choice_check(const char *what, const char *choices, const char *text, struct error *err);

/* The same for the named flag, if it was given, with the choices that its help shows. */
int choice_check_flag(const struct arguments *arguments, const char *name, struct error *err);
