/* The built-in queue needs no source: every controller reads its mailboxes, and this one has those
 * of async calls and of each type that has no topics of its own. */
#include "triggers/delivery/source.h"

int main(void)
{
    return delivery_run(NULL);
}
