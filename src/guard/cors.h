/* cors.h: tells browsers which other sites' pages may use a route. */
#pragma once

#include "http/server.h"
#include "model/guards.h"

bool cors_allows_origin(const struct cors_rules *rules, struct slice origin);

/* The method that a preflight asks about. Its data is NULL for any other request. */
struct slice cors_preflight_method(const struct http_request *request);

/* Answers 204, or 403 with what is not allowed. */
void cors_answer_preflight(const struct cors_rules *rules, struct http_request *request);

/* Presets the headers of whatever answers a request that is no preflight. */
void cors_preset(const struct cors_rules *rules, struct http_request *request);

/* Whether a response's header, in any case, is one of CORS's. */
bool cors_owns_header(struct slice name);
