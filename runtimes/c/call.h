/* call.h: runs the handler for each request, and is the other side of kaon.h. */
#pragma once

#include "c/include/kaon.h"
#include "native/wire.h"

struct function {
    kaon_handler *handler;
    struct kaon_context context; /* the part that every call shares */
    const char *call_socket, *call_token;
};

/* For struct slots. arg is the function. */
void call_attend(struct wire *wire, void *arg);

/* Makes stdout and stderr unbuffered, and ties their lines to the call that the thread runs. */
void call_capture_output(void);
