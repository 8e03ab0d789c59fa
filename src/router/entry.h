/* entry.h: the three ways in. Each is an on_request whose arg is the struct router. */
#pragma once

#include "http/server.h"

/* Anyone, by the routes of http triggers. */
void entry_public(struct http_request *request, void *arg);

/* Holders of a token, by /v1/namespaces/NS/functions/NAME[@REVISION]/invoke[/PATH]. */
void entry_invoke(struct http_request *request, void *arg);

/* Functions, by the same paths or by routes, within their own namespace. */
void entry_function(struct http_request *request, void *arg);
