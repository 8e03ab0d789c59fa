#include "executor/templates.h"

#include "executor/cell.h"

static int64_t room_of(const struct cell *cell)
{
    if (!cell->most_forks || !cell->asked_for_template || cell->is_retired || cell->is_stopping ||
        cell_is_stale(cell))
        return 0;
    /* Code that proved unsafe to fork still makes one instance. */
    int64_t most = cell->is_loaded && !cell->is_template ? 1 : cell->most_forks;
    return MAX(most - (int64_t)cell->instance_count, 0);
}

bool templates_has_room(const struct cell *cell)
{
    return room_of(cell) > 0;
}

bool templates_is_full(const struct cell *cell)
{
    return cell->most_forks && (int64_t)cell->instance_count >= cell->most_forks;
}

int64_t templates_room(const struct workload *workload)
{
    int64_t room = 0;
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        room += room_of(cell);
    return room;
}

void templates_choose_standby(struct workload *workload)
{
    const struct cell *standby = workload->standby;
    if (standby && standby->is_loaded && !templates_is_full(standby))
        return;
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node) {
        if (!templates_has_room(cell))
            continue;
        if (cell->is_loaded || !workload->standby || templates_is_full(workload->standby))
            workload->standby = cell;
        if (cell->is_loaded)
            return;
    }
}
