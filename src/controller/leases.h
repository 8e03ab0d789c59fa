/* leases.h: the leases by which one of several roles leads, and the fences on their writes. */
#pragma once

#include "controller/call.h"
#include "controller/transaction.h"

/* What a Kaon-Fence header claims. */
struct fence {
    char *lease; /* NULL if the request has no such header */
    int64_t number;
};

/* False once it has answered that the header is wrong. The caller frees ret->lease. */
bool fence_read(const struct call *call, struct fence *ret);

/* Part of a plan, whose commit it guards. -ENOLCK if the lease has passed on. */
int fence_check(const struct fence *fence, struct transaction *transaction, struct error *err);

/* The value of a lease's key, which the caller frees. address may be NULL. */
char *lease_encode(const char *holder, const char *address);

/* {holder, address, fence}, which the caller owns. */
json_t *lease_describe(const struct store_entry *entry);

void leases_get(const struct call *call);
void leases_take(const struct call *call);
void leases_give_up(const struct call *call);
