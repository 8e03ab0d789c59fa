/* tray.h: a connection's next requests, in memory that its two ends share.
 *
 * A server that answers one request at a time finds its next one there, with no system call and no
 * sleep. Unlike a request that is pipelined, one on a tray can be taken back until it is begun.
 *
 *      answered │ current │ taken │ offered │ free        a ring of cells, by request number
 *
 * Each cell has a ticket, which either end only ever exchanges. The client writes N to offer
 * request N and 0 to withdraw it; the server writes -N when it looks for N. What each finds there
 * tells who came first, so neither waits for the other, and the client need not trust the server.
 * docs/runtime-contract.md has the layout. */
#pragma once

#include "base/buffer.h"

enum { TRAY_CELLS = 32, TRAY_MAX_REQUEST = 4080 };

struct tray;

/* Accepts NULL. The client's call also blanks the cells, so it must await no more replies. */
void tray_free(struct tray *tray);

/* The client's end. */

/* The current request must bring *ret_fd to the server. NULL if we are short of something. */
struct tray *tray_create(int *ret_fd);

/* Final once the request that brought the tray has been answered. */
bool tray_is_accepted(const struct tray *tray);

/* How many offers follow the current request, taken or not. */
size_t tray_count_offers(const struct tray *tray);

/* head and body are TRAY_MAX_REQUEST bytes at most. False if the tray is full, or if the server has
 * already looked for this request, and so waits for it on the connection. */
bool tray_offer(struct tray *tray, struct slice head, struct slice body);

/* Withdraws the offers that the server has not taken, which are the last. */
void tray_withdraw(struct tray *tray);

/* Makes the first offer the current request; with none, that is one sent on the connection. */
void tray_advance(struct tray *tray);

/* Whether the current request was an offer that the server has not taken, and now cannot. */
bool tray_withdraw_current(struct tray *tray);

/* The server's end. */

/* Borrows the descriptor that came with the current request. NULL if that is no tray. */
struct tray *tray_accept(int fd);

/* Call it once after each reply. Returns the whole of the next request, valid until that has been
 * answered; or NULL data if it will come on the connection. */
struct slice tray_take(struct tray *tray);
