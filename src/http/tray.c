#include "http/tray.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"

struct cell {
    _Atomic int64_t ticket;
    uint64_t length;
    char request[TRAY_MAX_REQUEST];
};

enum { TRAY_SIZE = TRAY_CELLS * sizeof(struct cell) };

/* Requests count from 1, which is the one that brought the tray. */
struct tray {
    struct cell *cells;
    int64_t current;
    /* The client's own record, which the server cannot change. */
    bool is_ours;
    int64_t last_offered;
    int64_t last_settled; /* no request up to this one can be withdrawn */
    int64_t missed;       /* the server looked for this one before it was offered */
};

static struct cell *cell_of(const struct tray *tray, int64_t number)
{
    return &tray->cells[number % TRAY_CELLS];
}

static int64_t swap_ticket(struct tray *tray, int64_t number, int64_t ticket)
{
    return atomic_exchange(&cell_of(tray, number)->ticket, ticket);
}

static struct tray *map_tray(int fd)
{
    struct cell *cells = mmap(NULL, TRAY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (cells == MAP_FAILED)
        return NULL;
    struct tray *tray = xmalloc(sizeof *tray);
    *tray = (struct tray){.cells = cells, .current = 1, .last_offered = 1, .last_settled = 1};
    return tray;
}

void tray_free(struct tray *tray)
{
    if (!tray)
        return;
    /* Pages count against whoever wrote them first, and the server may keep its descriptor. */
    if (tray->is_ours)
        madvise(tray->cells, TRAY_SIZE, MADV_REMOVE);
    munmap(tray->cells, TRAY_SIZE);
    free(tray);
}

struct tray *tray_create(int *ret_fd)
{
    /* A server that could shrink the file would end us with SIGBUS. */
    AUTO_CLOSE int fd = memfd_create("tray", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, TRAY_SIZE) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return NULL;
    struct tray *tray = map_tray(fd);
    if (!tray)
        return NULL;
    tray->is_ours = true;
    *ret_fd = take_fd(&fd);
    return tray;
}

bool tray_is_accepted(const struct tray *tray)
{
    return tray->current > 1 || atomic_load(&cell_of(tray, 1)->ticket) == -1;
}

size_t tray_count_offers(const struct tray *tray)
{
    return (size_t)(tray->last_offered - tray->current);
}

bool tray_offer(struct tray *tray, struct slice head, struct slice body)
{
    int64_t number = tray->last_offered + 1;
    if (number == tray->missed || number - tray->current == TRAY_CELLS)
        return false;

    struct cell *cell = cell_of(tray, number);
    cell->length = head.length + body.length;
    memcpy(cell->request, head.data, head.length);
    if (body.length)
        memcpy(cell->request + head.length, body.data, body.length);
    if (swap_ticket(tray, number, number) == -number) {
        tray->missed = number;
        return false;
    }
    tray->last_offered = number;
    return true;
}

static bool withdraw(struct tray *tray, int64_t number)
{
    if (number > tray->last_settled && swap_ticket(tray, number, 0) == number)
        return true;
    tray->last_settled = MAX(tray->last_settled, number);
    return false;
}

void tray_withdraw(struct tray *tray)
{
    while (tray->last_offered > tray->current && withdraw(tray, tray->last_offered))
        tray->last_offered--;
}

void tray_advance(struct tray *tray)
{
    tray->current++;
    if (tray->last_offered < tray->current)
        tray->last_offered = tray->last_settled = tray->current;
}

bool tray_withdraw_current(struct tray *tray)
{
    return withdraw(tray, tray->current);
}

struct tray *tray_accept(int fd)
{
    struct stat status;
    struct tray *tray =
        fstat(fd, &status) == 0 && status.st_size == TRAY_SIZE ? map_tray(fd) : NULL;
    if (tray)
        swap_ticket(tray, 1, -1);
    return tray;
}

struct slice tray_take(struct tray *tray)
{
    int64_t number = ++tray->current;
    if (swap_ticket(tray, number, -number) != number)
        return (struct slice){0};
    const struct cell *cell = cell_of(tray, number);
    return (struct slice){cell->request, MIN(cell->length, sizeof cell->request)};
}
