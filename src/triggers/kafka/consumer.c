#include "triggers/kafka/consumer.h"

#include "base/text.h"
#include "base/timer.h"
#include "base/work.h"
#include "triggers/kafka/health.h"
#include "triggers/kafka/partition.h"
#include "triggers/kafka/setup.h"

enum {
    COMMIT_DELAY_MS = 100, /* what a crash can make at-least-once repeat */
    SURVEY_TIMEOUT_MS = 1000,
    STOP_TIMEOUT_MS = 1500,
};

enum phase { PHASE_JOINING, PHASE_READING, PHASE_YIELDING };

struct consumer {
    struct inlet *inlet;
    const struct source_options *options;
    int event_fd;
    rd_kafka_t *kafka;
    rd_kafka_queue_t *events; /* all but the partitions' records */
    struct health health;

    enum phase phase;
    struct partition *partitions;
    size_t count, turn;
    struct timer *step_timer;

    /* One commit is under way at a time, so that none can overtake another. */
    struct timer *commit_timer;
    bool is_committing, has_given_up;

    rd_kafka_topic_partition_list_t *survey; /* while another thread asks where they end */

    void (*stopped)(void *arg); /* set once it is stopping */
    void *stopped_arg;
    struct timer *stop_timer;
    bool is_out_of_time;
};

static void step_soon(struct consumer *consumer)
{
    timer_start_by(consumer->step_timer, 0);
}

/* Commits */

static bool has_moved(const struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->count; i++)
        if (partition_has_moved(&consumer->partitions[i]))
            return true;
    return false;
}

static bool lends(const struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->count; i++)
        if (consumer->partitions[i].lent)
            return true;
    return false;
}

static bool is_leaving(const struct consumer *consumer)
{
    return consumer->phase == PHASE_YIELDING || consumer->stopped;
}

static void plan_commit(struct consumer *consumer)
{
    bool is_awaited = consumer->options->at_most_once || is_leaving(consumer);
    timer_start_by(consumer->commit_timer, is_awaited ? 0 : COMMIT_DELAY_MS);
}

/* The next tending tries again, unless that was the last commit. */
static void note_commit_failure(struct consumer *consumer, rd_kafka_resp_err_t code)
{
    consumer->has_given_up = is_leaving(consumer) && !lends(consumer);
    step_soon(consumer);
    if (!consumer->stopped && consumer->health.state == HEALTH_CONNECTED)
        inlet_complain(consumer->inlet, "cannot commit offsets: %s", rd_kafka_err2str(code));
}

static void commit(void *arg)
{
    struct consumer *consumer = arg;
    if (consumer->is_committing || consumer->has_given_up || !has_moved(consumer))
        return;
    /* The partitions may be another member's by now, whose progress a commit could undo. */
    if (rd_kafka_assignment_lost(consumer->kafka)) {
        consumer->has_given_up = true;
        step_soon(consumer);
        return;
    }

    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < consumer->count; i++)
        partition_add_to_commit(&consumer->partitions[i], offsets);
    rd_kafka_resp_err_t code =
        rd_kafka_commit_queue(consumer->kafka, offsets, consumer->events, NULL, NULL);
    rd_kafka_topic_partition_list_destroy(offsets);
    consumer->is_committing = !code;
    if (code)
        note_commit_failure(consumer, code);
}

static rd_kafka_resp_err_t failure_of(rd_kafka_event_t *result)
{
    const rd_kafka_topic_partition_list_t *offsets = rd_kafka_event_topic_partition_list(result);
    for (int i = 0; offsets && i < offsets->cnt; i++)
        if (offsets->elems[i].err)
            return offsets->elems[i].err;
    return rd_kafka_event_error(result);
}

static void on_committed(struct consumer *consumer, rd_kafka_event_t *result)
{
    consumer->is_committing = false;
    rd_kafka_resp_err_t failure = failure_of(result);
    if (failure) {
        note_commit_failure(consumer, failure);
        return;
    }
    for (size_t i = 0; i < consumer->count; i++)
        partition_committed(&consumer->partitions[i]);
    if (has_moved(consumer))
        plan_commit(consumer);
}

/* Reading */

/* The partitions take turns, a record each, until none can go on. */
static void feed(struct consumer *consumer)
{
    /* Nothing could be committed, so all would be delivered a second time. */
    if (is_leaving(consumer) || consumer->health.state == HEALTH_DISCONNECTED)
        return;
    size_t passes = 0;
    while (passes < consumer->count) {
        struct partition *partition = &consumer->partitions[consumer->turn++ % consumer->count];
        passes = partition_feed(partition) ? 0 : passes + 1;
    }
}

static void run_survey(void *arg)
{
    struct consumer *consumer = arg;
    rd_kafka_offsets_for_times(consumer->kafka, consumer->survey, SURVEY_TIMEOUT_MS);
}

static void on_surveyed(void *arg)
{
    struct consumer *consumer = arg;
    for (size_t i = 0; i < consumer->count; i++) {
        struct partition *partition = &consumer->partitions[i];
        const rd_kafka_topic_partition_t *found = rd_kafka_topic_partition_list_find(
            consumer->survey, partition->topic, partition->number);
        if (found && !found->err)
            partition->end = found->offset;
    }
    rd_kafka_topic_partition_list_destroy(take_ptr(&consumer->survey));
    step_soon(consumer);
}

/* Every fetch tells where a partition ends, but one whose queue is full is not being fetched. */
static void survey_stalled(struct consumer *consumer)
{
    if (consumer->survey || consumer->health.state != HEALTH_CONNECTED)
        return;
    for (size_t i = 0; i < consumer->count; i++) {
        const struct partition *partition = &consumer->partitions[i];
        if (!partition->last_length)
            continue;
        if (!consumer->survey)
            consumer->survey = rd_kafka_topic_partition_list_new(0);
        rd_kafka_topic_partition_list_add(consumer->survey, partition->topic, partition->number)
            ->offset = RD_KAFKA_OFFSET_END;
    }
    if (consumer->survey)
        work_submit(consumer->options->loop, run_survey, on_surveyed, consumer);
}

static void report_backlog(struct consumer *consumer)
{
    int64_t total = 0;
    for (size_t i = 0; i < consumer->count; i++)
        total += partition_backlog(&consumer->partitions[i]);
    inlet_set_backlog(consumer->inlet, total);
}

/* With start=latest, a record is only sure to arrive once the group has an offset before it. */
static bool is_subscribed(const struct consumer *consumer)
{
    bool from_latest = text_equal(json_text_at(consumer->options->config, "start", NULL), "latest");
    for (size_t i = 0; from_latest && i < consumer->count; i++)
        if (consumer->partitions[i].committed == LEDGER_UNKNOWN)
            return false;
    return consumer->phase == PHASE_READING;
}

static void tend(struct consumer *consumer, rd_kafka_event_t *statistics)
{
    health_review(&consumer->health, statistics, consumer->phase != PHASE_JOINING);
    if (has_moved(consumer))
        plan_commit(consumer);
    if (consumer->phase != PHASE_READING)
        return;
    for (size_t i = 0; i < consumer->count; i++)
        partition_tend(&consumer->partitions[i]);
    survey_stalled(consumer);
}

/* The group */

static void close_partitions(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->count; i++)
        partition_close(&consumer->partitions[i]);
    free(take_ptr(&consumer->partitions));
    consumer->count = 0;
}

static void on_assigned(struct consumer *consumer, const rd_kafka_topic_partition_list_t *share)
{
    consumer->count = (size_t)share->cnt;
    consumer->partitions = xcalloc(consumer->count, sizeof *consumer->partitions);
    for (int i = 0; i < share->cnt; i++) {
        partition_open(&consumer->partitions[i], consumer->inlet, consumer->kafka, &share->elems[i],
                       consumer->event_fd);
        consumer->partitions[i].index = i;
    }
    consumer->phase = PHASE_READING;
    consumer->has_given_up = false;
    rd_kafka_resp_err_t code = rd_kafka_assign(consumer->kafka, share);
    if (code)
        inlet_fail(consumer->inlet, "cannot take partitions: %s", rd_kafka_err2str(code));
}

static void on_rebalance(struct consumer *consumer, rd_kafka_event_t *event)
{
    bool is_assignment = rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (is_assignment && consumer->phase == PHASE_JOINING && !consumer->stopped) {
        on_assigned(consumer, rd_kafka_event_topic_partition_list(event));
        return;
    }
    consumer->phase = PHASE_YIELDING;
    for (size_t i = 0; !consumer->stopped && i < consumer->count; i++)
        inlet_withdraw(consumer->inlet, consumer->partitions[i].order);
}

/* Whether the calls have ended, and what can be committed has been. Has that done if not. */
static bool is_wound_up(struct consumer *consumer)
{
    if (lends(consumer) || consumer->is_committing)
        return false;
    if (consumer->has_given_up || !has_moved(consumer))
        return true;
    plan_commit(consumer);
    return false;
}

static void hand_over(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->count; i++)
        partition_abandon(&consumer->partitions[i]);
    close_partitions(consumer);
    consumer->phase = PHASE_JOINING;
    rd_kafka_assign(consumer->kafka, NULL);
}

static void finish_stopping(struct consumer *consumer)
{
    close_partitions(consumer);
    if (consumer->phase == PHASE_YIELDING)
        rd_kafka_assign(consumer->kafka, NULL);
    timer_free(consumer->step_timer);
    timer_free(consumer->commit_timer);
    timer_free(consumer->stop_timer);
    consumer->stopped(consumer->stopped_arg);
}

static void step(void *arg)
{
    struct consumer *consumer = arg;
    if (consumer->stopped) {
        if ((consumer->is_out_of_time || is_wound_up(consumer)) && !consumer->survey)
            finish_stopping(consumer);
    } else if (consumer->phase == PHASE_YIELDING && is_wound_up(consumer)) {
        hand_over(consumer);
    }
}

static void on_event(struct consumer *consumer, rd_kafka_event_t *event)
{
    rd_kafka_event_type_t type = rd_kafka_event_type(event);
    if (type == RD_KAFKA_EVENT_REBALANCE)
        on_rebalance(consumer, event);
    else if (type == RD_KAFKA_EVENT_OFFSET_COMMIT)
        on_committed(consumer, event);
    else if (type == RD_KAFKA_EVENT_ERROR && !consumer->stopped)
        health_note_error(&consumer->health, event);
    else if (type == RD_KAFKA_EVENT_STATS && !consumer->stopped)
        tend(consumer, event);
}

void consumer_serve(struct consumer *consumer)
{
    rd_kafka_event_t *event;
    while ((event = rd_kafka_queue_poll(consumer->events, 0))) {
        on_event(consumer, event);
        rd_kafka_event_destroy(event);
    }
    if (is_leaving(consumer)) {
        step_soon(consumer);
        return;
    }

    if (consumer->health.state != HEALTH_CONNECTED && is_subscribed(consumer))
        health_note_reading(&consumer->health);
    for (size_t i = 0; i < consumer->count; i++)
        consumer->partitions[i].dry = false;
    consumer_resume(consumer);
}

void consumer_resume(struct consumer *consumer)
{
    feed(consumer);
    if (consumer->phase == PHASE_READING)
        report_backlog(consumer);
}

void consumer_acknowledge(struct consumer *consumer, struct message *message)
{
    struct partition *partition = &consumer->partitions[message->receipt.partition];
    partition_acknowledge(partition, message, consumer->options->at_most_once);
    plan_commit(consumer);
    if (is_leaving(consumer))
        step_soon(consumer);
}

void consumer_release(struct consumer *consumer, const struct message *message)
{
    partition_release(&consumer->partitions[message->receipt.partition]);
    step_soon(consumer);
}

/* Life */

static rd_kafka_resp_err_t subscribe(rd_kafka_t *kafka, const json_t *names)
{
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(0);
    size_t i;
    json_t *name;
    json_array_foreach(names, i, name)
        if (!rd_kafka_topic_partition_list_find(topics, json_string_value(name),
                                                RD_KAFKA_PARTITION_UA))
            rd_kafka_topic_partition_list_add(topics, json_string_value(name),
                                              RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(kafka, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return code;
}

static void on_out_of_time(void *arg)
{
    struct consumer *consumer = arg;
    consumer->is_out_of_time = true;
    step_soon(consumer);
}

int consumer_new(struct inlet *inlet, const struct source_options *options, int event_fd,
                 struct consumer **ret, struct error *err)
{
    rd_kafka_t *kafka;
    int r = setup_consumer(options, &kafka, err);
    if (r < 0)
        return r;
    rd_kafka_poll_set_consumer(kafka);

    struct consumer *consumer = xmalloc(sizeof *consumer);
    *consumer = (struct consumer){
        .inlet = inlet,
        .options = options,
        .event_fd = event_fd,
        .kafka = kafka,
        .events = rd_kafka_queue_get_consumer(kafka),
        .health = {.inlet = inlet},
        .step_timer = timer_new(options->loop, step, consumer),
        .commit_timer = timer_new(options->loop, commit, consumer),
        .stop_timer = timer_new(options->loop, on_out_of_time, consumer),
    };
    setup_wakeup(consumer->events, event_fd);
    rd_kafka_resp_err_t code = subscribe(kafka, json_at(options->config, "topic"));
    if (code)
        inlet_fail(inlet, "cannot subscribe: %s", rd_kafka_err2str(code));
    *ret = consumer;
    return 0;
}

void consumer_stop(struct consumer *consumer, void (*stopped)(void *arg), void *arg)
{
    consumer->stopped = stopped;
    consumer->stopped_arg = arg;
    for (size_t i = 0; i < consumer->count; i++)
        partition_forget(&consumer->partitions[i]);
    timer_start(consumer->stop_timer, STOP_TIMEOUT_MS);
    step_soon(consumer);
}

void consumer_free(struct consumer *consumer)
{
    if (!consumer)
        return;
    /* Leaving hands the partitions on at once, but would wait for a broker that is away. */
    bool may_leave = consumer->health.state != HEALTH_DISCONNECTED && !consumer->is_committing;
    if (may_leave)
        rd_kafka_consumer_close(consumer->kafka);
    rd_kafka_queue_destroy(consumer->events);
    rd_kafka_destroy_flags(consumer->kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    free(consumer);
}
