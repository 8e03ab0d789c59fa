/* audit.h: a record of every change, and of every refusal to make one.
 *
 * A request is marked as it is admitted, its handler adds remarks (name, change, fields), and the
 * record is made of those when it ends. No body, and so no secret's value, ever gets there. */
#pragma once

#include "controller/call.h"

/* Has the request recorded, however it ends. The call's identity may be nobody. */
void audit_mark(const struct call *call);

/* For a request that turns out to change nothing here. */
void audit_unmark(struct http_request *request);

/* Remarks on which fields of its spec and metadata an object's write changes. */
void audit_remark_fields(struct http_request *request, const json_t *old, const json_t *object);

/* The on_summary of the API's servers; arg is the controller. */
void audit_summarise(const struct http_request *request, const struct http_summary *summary,
                     void *arg);

/* Records a change that no request made, such as "deleted". path is the API's for the thing. */
void audit_note(struct controller *controller, const char *change, const char *namespace,
                const char *path);

/* For the end of the process: writes what is still in memory. Blocks. */
void audit_finish(struct controller *controller);

void audit_list(const struct call *call);
