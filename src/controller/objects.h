/* objects.h: reading, writing and deleting one object, of any kind. */
#pragma once

#include "controller/edit.h"

/* What one kind adds to that. Each is part of a plan, and any may be NULL. */
struct object_rules {
    /* Readies base, a copy of the stored object, for the edit's merge patch. */
    int (*before_patch)(struct edit *edit, json_t *base);
    /* Completes a valid draft, and notes the other changes that go with it. */
    int (*prepare)(struct edit *edit, struct draft *draft);
    /* Notes the changes that go with deleting the stored object. */
    int (*remove)(struct edit *edit);
};

extern const struct object_rules config_rules, function_rules, secret_rules, trigger_rules,
    trigger_type_rules;

void objects_get(const struct call *call);
void objects_create(const struct call *call);
void objects_replace(const struct call *call);
void objects_patch(const struct call *call);
void objects_delete(const struct call *call);

/* The plan that creates or replaces the object from the edit's body. */
int objects_plan_replace(struct edit *edit);
