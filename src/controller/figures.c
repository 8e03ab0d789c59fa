#include "controller/figures.h"

#include <sys/statvfs.h>

#include "controller/post.h"

enum { MOST_SURVEYS = 32 };

struct queue_figures {
    struct buffer rows; /* as a report packs them */
    size_t surveys;     /* under way */
};

struct survey {
    struct controller *controller;
    void (*done)(struct controller *controller, int64_t ticket);
    int64_t ticket;
};

static void pack_census(const struct queue_result *census, struct buffer *out)
{
    struct metrics_report *report = metrics_report_new("", NULL);
    for (size_t i = 0; i < census->count; i++) {
        const struct queue_entry *entry = &census->entries[i];
        metrics_put(report, METRIC_QUEUE_EVENTS, LABELS(entry->name, "due"), entry->due);
        metrics_put(report, METRIC_QUEUE_EVENTS, LABELS(entry->name, "delayed"), entry->delayed);
        metrics_put(report, METRIC_DEAD_LETTERS, LABELS(entry->name), entry->dead);
    }
    metrics_put(report, METRIC_QUEUE_USED, NO_LABELS, census->bytes);
    metrics_report_pack(report, out);
    metrics_report_free(report);
}

static void on_census(struct queue_result *result, void *arg)
{
    AUTO_FREE struct survey *survey = arg;
    struct queue_figures *figures = survey->controller->queue_figures;
    figures->surveys--;
    figures->rows.length = 0;
    if (result->code == 0)
        pack_census(result, &figures->rows);
    if (survey->done)
        survey->done(survey->controller, survey->ticket);
}

static struct queue *open_queue_of(const struct controller *controller)
{
    return controller->post ? controller->post->queue : NULL;
}

bool figures_survey_queue(struct controller *controller,
                          void (*done)(struct controller *controller, int64_t ticket),
                          int64_t ticket)
{
    struct queue *queue = open_queue_of(controller);
    if (!queue || controller->is_leaving)
        return false;
    if (!controller->queue_figures)
        controller->queue_figures = xcalloc(1, sizeof *controller->queue_figures);
    if (controller->queue_figures->surveys == MOST_SURVEYS)
        return false;

    controller->queue_figures->surveys++;
    struct survey *survey = xmalloc(sizeof *survey);
    *survey = (struct survey){controller, done, ticket};
    queue_read(queue, &(struct queue_query){QUEUE_CENSUS}, on_census, survey);
    return true;
}

void figures_of_controller(struct metrics_report *report, void *arg)
{
    struct controller *controller = arg;
    struct statvfs disk;
    if (statvfs(".", &disk) == 0) {
        metrics_put(report, METRIC_DISK_FREE, NO_LABELS, (int64_t)(disk.f_bavail * disk.f_frsize));
        metrics_put(report, METRIC_DISK_SIZE, NO_LABELS, (int64_t)(disk.f_blocks * disk.f_frsize));
    }
    metrics_put(report, METRIC_QUEUE_LIMIT, NO_LABELS, controller->role->settings.max_queue);
    if (open_queue_of(controller) && controller->queue_figures)
        metrics_report_unpack(report, buffer_slice(&controller->queue_figures->rows));

    /* A scrape of the pod cannot wait for a survey, so each starts the one for the next. */
    if (controller->role->in_cluster)
        figures_survey_queue(controller, NULL, 0);
}
