#include "kube/names.h"

#include <ctype.h>

static void mend_end(char *letter)
{
    if (*letter == '_')
        *letter = 'U';
    else if (*letter == '-')
        *letter = 'D';
}

json_t *kube_label_of(const char *name)
{
    AUTO_FREE char *value = xstrdup(name);
    if (*value) {
        mend_end(value);
        mend_end(value + strlen(value) - 1);
    }
    return json_string(value);
}

void kube_mend_name(char *name)
{
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '-';
}
