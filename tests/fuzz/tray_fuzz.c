/* The two ends of a tray, taking turns in any order. Each byte of the input is a step:
 *
 *     o    the client offers a request           r    the server replies
 *     w    it withdraws its offers               t    it looks for its next request
 *     a    it reads a reply, and advances        c    the client gives up the connection
 *
 * "!" and three more bytes have the server write what it should not: they choose a cell, its ticket
 * or its length, and a number. From then on, only what each end keeps to itself can be checked. */
#include <sys/mman.h>

#include "fuzz.h"
#include "http/tray.h"

/* The layout of docs/runtime-contract.md. */
enum { CELL_WORDS = 4096 / sizeof(int64_t), MAP_SIZE = TRAY_CELLS * 4096 };

struct request {
    size_t length; /* 0 unless it is on offer, or was taken */
    char filler;
    bool is_taken;
};

struct game {
    struct tray *client, *server;
    int64_t *words;
    bool is_honest, is_closed;

    struct request *requests; /* by number */
    int64_t current, last_offered;
    int64_t looked_for, replied;
    struct slice in_hand; /* what the server took, until it replies */
    size_t offers_made;
};

static void offer(struct game *game)
{
    static const size_t lengths[] = {1, TRAY_MAX_REQUEST, 40, TRAY_MAX_REQUEST - 1, 300};
    char bytes[TRAY_MAX_REQUEST];
    size_t serial = game->offers_made++;
    struct request request = {lengths[serial % ARRAY_LEN(lengths)], (char)serial};
    memset(bytes, request.filler, request.length);
    struct slice head = {bytes, request.length - request.length / 3};
    struct slice body = {bytes + head.length, request.length / 3};

    int64_t number = game->last_offered + 1;
    bool has_room = number - game->current < TRAY_CELLS;
    bool is_offered = tray_offer(game->client, head, body);
    if (game->is_honest || !has_room)
        REQUIRE(is_offered == (has_room && number > game->looked_for));
    if (is_offered)
        game->requests[++game->last_offered] = request;
}

static void withdraw(struct game *game)
{
    tray_withdraw(game->client);
    int64_t last_left = game->current + (int64_t)tray_count_offers(game->client);
    REQUIRE(last_left >= game->current && last_left <= game->last_offered);
    for (; game->last_offered > last_left; game->last_offered--) {
        REQUIRE(!game->is_honest || !game->requests[game->last_offered].is_taken);
        game->requests[game->last_offered].length = 0;
    }
    if (game->is_honest && last_left > game->current)
        REQUIRE(game->requests[last_left].is_taken);
}

static void advance(struct game *game)
{
    if (game->is_honest && game->replied < game->current)
        return;
    tray_advance(game->client);
    game->current++;
    game->last_offered = MAX(game->last_offered, game->current);
}

/* A request that is withdrawn goes to another instance, so this one must not have begun it. */
static void give_up(struct game *game)
{
    withdraw(game);
    game->is_closed = true;
    if (game->last_offered > game->current)
        return;
    struct request *request = &game->requests[game->current];
    bool is_withdrawn = tray_withdraw_current(game->client);
    if (game->is_honest || request->length == 0)
        REQUIRE(is_withdrawn == (request->length > 0 && !request->is_taken));
    if (is_withdrawn)
        request->length = 0;
}

static void reply(struct game *game)
{
    const struct request *request = &game->requests[game->looked_for];
    bool has_come = request->is_taken || game->looked_for <= game->current;
    if (!has_come || game->replied == game->looked_for)
        return;
    for (size_t i = 0; game->is_honest && i < game->in_hand.length; i++)
        REQUIRE(game->in_hand.data[i] == request->filler);
    game->replied++;
}

static void look(struct game *game)
{
    if (game->replied < game->looked_for)
        return;
    struct request *request = &game->requests[++game->looked_for];
    game->in_hand = tray_take(game->server);
    request->is_taken = game->in_hand.data != NULL;
    REQUIRE(game->in_hand.length <= TRAY_MAX_REQUEST);
    if (game->is_honest)
        REQUIRE(game->in_hand.length == request->length && request->is_taken == !!request->length);
}

/* Numbers near the cell's own are the ones that could be believed. */
static void scribble(struct game *game, const unsigned char *choice)
{
    int64_t number = game->current + choice[0] % TRAY_CELLS;
    int64_t values[] = {number, -number, 0, number + TRAY_CELLS, -1, INT64_MIN, INT64_MAX, 4081};
    int64_t *cell = game->words + number % TRAY_CELLS * CELL_WORDS;
    cell[choice[1] % 2] = values[choice[2] % ARRAY_LEN(values)];
    game->is_honest = false;
}

static void take_step(struct game *game, struct slice *steps)
{
    static void (*const of_client[UINT8_MAX + 1])(struct game *) = {
        ['o'] = offer, ['w'] = withdraw, ['a'] = advance, ['c'] = give_up};
    const unsigned char *step = (const unsigned char *)steps->data;
    bool scribbles = *step == '!' && steps->length >= 4;
    *steps = slice_skip(*steps, scribbles ? 4 : 1);

    if (scribbles)
        scribble(game, step + 1);
    else if (*step == 'r')
        reply(game);
    else if (*step == 't')
        look(game);
    else if (of_client[*step] && !game->is_closed)
        of_client[*step](game);
}

bool fuzz_target(struct slice input)
{
    AUTO_FREE struct request *requests = xcalloc(input.length + 2, sizeof *requests);
    struct game game = {.is_honest = true, .requests = requests};
    game.current = game.last_offered = game.looked_for = 1;

    AUTO_CLOSE int fd = -1;
    game.client = tray_create(&fd);
    REQUIRE(game.client && !tray_is_accepted(game.client));
    REQUIRE(ftruncate(fd, 0) < 0); /* or the client's next look would be its end */
    game.server = tray_accept(fd);
    game.words = mmap(NULL, MAP_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(game.server && tray_is_accepted(game.client) && game.words != MAP_FAILED);

    while (input.length) {
        take_step(&game, &input);
        REQUIRE((int64_t)tray_count_offers(game.client) == game.last_offered - game.current);
    }
    munmap(game.words, MAP_SIZE);
    tray_free(game.server);
    tray_free(game.client);
    return game.is_honest;
}
