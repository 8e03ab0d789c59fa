/* inlet.h: keeps a source open for one lane. source.h has the driver's side. */
#pragma once

#include "triggers/delivery/lane.h"

enum inlet_health { INLET_CONNECTED, INLET_CONNECTING, INLET_DISCONNECTED };

/* A publication, and what became of it. */
struct posting {
    struct publication publication;
    void (*done)(struct posting *posting); /* once, never before inlet_post returns */
    int result;
    char reason[512];
    struct list_node node;
};

/* Sets lane->inlet. settings is {config, secret, atMostOnce, window}, and must not change. */
void inlet_open(struct lane *lane, json_t *settings);

/* Whether it was opened with these, and has not been retired. */
bool inlet_suits(const struct inlet *inlet, const json_t *settings);

/* Takes no more, lets the running calls end, closes the source, clears lane->inlet, and has the
 * binding reviewed. */
void inlet_retire(struct inlet *inlet);

/* *ret_reason is borrowed, and NULL unless it is disconnected. */
enum inlet_health inlet_health(const struct inlet *inlet, const char **ret_reason);

/* Messages at the broker, and here unacknowledged. */
int64_t inlet_lag(const struct inlet *inlet);

void inlet_offer_room(struct inlet *inlet);

/* The lane's own, or else another of its trigger; NULL if none is connected. */
struct inlet *inlet_find_connected(const struct lane *lane);

/* Borrows posting until it is done. */
void inlet_post(struct inlet *inlet, struct posting *posting);
