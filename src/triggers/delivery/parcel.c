#include "triggers/delivery/parcel.h"

struct message *message_new(void)
{
    struct parcel *parcel = xcalloc(1, sizeof *parcel);
    return &parcel->message;
}

void parcel_free(struct parcel *parcel)
{
    list_remove(&parcel->of_owner);
    event_release(&parcel->message.event);
    free(parcel->message.receipt.text);
    free(parcel->message.order);
    free(parcel->message.fingerprint);
    free(parcel);
}
