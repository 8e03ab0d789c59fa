/* kaon-simulate: see docs/simulator.md. */
#include <inttypes.h>
#include <stdio.h>

#include "simulator/crowd.h"
#include "simulator/options.h"

static double in_ms(int64_t us)
{
    return (double)us / MS_US;
}

static void print_row(const char *label, const struct options *options,
                      const struct outcome *outcome)
{
    const struct times *waits = &outcome->waits;
    double of_instances = outcome->instance_seconds * (double)options->instance_bytes / GIB;
    double of_template = outcome->frozen_seconds * (double)options->template_bytes / GIB;
    printf("%-17s %9.2f %8.1f %8.1f %8.1f %10.2f%% %7" PRId64 " %5" PRId64 " %10.1f %9.1f\n", label,
           times_mean(waits) / MS_US, in_ms(times_percentile(waits, 50)),
           in_ms(times_percentile(waits, 99)), in_ms(times_percentile(&outcome->latencies, 99)),
           100 * (double)outcome->met_start / (double)MAX(waits->count, 1), outcome->starts,
           outcome->most_instances, of_instances, of_instances + of_template);
}

static void print_timeline(const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->changes.count; i++) {
        const struct change *change = &outcome->changes.items[i];
        printf("%12.3f s: %" PRId64 "\n", (double)change->at / SECOND_US, change->instances);
    }
}

static void compare_policies(const char *title, const struct options *options,
                             const struct times *arrivals)
{
    printf("%s: %zu calls\n", title, arrivals->count);
    printf("%-17s %27s %8s %25s %20s\n", "", "wait, ms", "latency", "", "memory, GiB-seconds");
    printf("%-17s %9s %8s %8s %8s %11s %7s %5s %10s %9s\n", "policy", "mean", "p50", "p99", "p99",
           "met a start", "starts", "most", "instances", "in all");

    struct scenario scenario = options->scenario;
    for (enum scale_metric metric = 0; scale_metric_names[metric]; metric++) {
        if (options->has_metric && metric != options->scenario.scale.metric)
            continue;
        scenario.scale.metric = metric;
        AUTO_OUTCOME struct outcome outcome = simulation_run(&scenario, &policy_kaon, arrivals);
        AUTO_FREE char *label = xasprintf("kaon %s", scale_metric_names[metric]);
        print_row(label, options, &outcome);
        if (options->wants_timeline)
            print_timeline(&outcome);
    }
    AUTO_OUTCOME struct outcome kept = simulation_run(&scenario, &policy_keep_alive, arrivals);
    print_row("keep-alive", options, &kept);
    AUTO_OUTCOME struct outcome knative = simulation_run(&scenario, &policy_knative, arrivals);
    print_row("knative", options, &knative);
    putchar('\n');
}

static int play_patterns(const struct options *options)
{
    for (const struct pattern *pattern = arrivals_patterns; pattern->name; pattern++) {
        if (options->pattern && pattern != options->pattern)
            continue;
        AUTO_TIMES struct times arrivals = arrivals_generate(pattern, &options->traffic);
        compare_policies(pattern->name, options, &arrivals);
    }
    return 0;
}

static int replay_file(const struct options *options, struct error *err)
{
    AUTO_TIMES struct times arrivals = {0};
    int r = arrivals_read(options->file, &arrivals, err);
    if (r == 0)
        compare_policies(options->file, options, &arrivals);
    return r;
}

static int time_crowds(const struct options *options, struct error *err)
{
    printf("%9s %9s %10s %14s %16s\n", "functions", "calls", "decisions", "ns a decision",
           "bytes a function");
    for (size_t functions = 1000; functions <= 100000; functions *= 10) {
        struct crowd_outcome outcome = crowd_run(&options->scenario, functions);
        if (outcome.disagreements > 0)
            return error_say(err, -EINVAL, "%zu decisions differed when they were replayed",
                             outcome.disagreements);
        printf("%9zu %9zu %10zu %14.0f %16zu\n", functions, outcome.calls, outcome.decisions,
               1000 * (double)outcome.elapsed_us / (double)outcome.decisions,
               sizeof(struct autoscaler));
    }
    return 0;
}

static int run(const struct options *options, struct error *err)
{
    if (options->wants_help) {
        fputs(options_usage, stdout);
        return 0;
    }
    if (options->wants_crowd)
        return time_crowds(options, err);
    return options->file ? replay_file(options, err) : play_patterns(options);
}

int main(int argc, char **argv)
{
    struct options options;
    struct error err;
    bool is_misused = options_parse(argv + MIN(argc, 1), &options, &err) < 0;
    if (!is_misused && run(&options, &err) == 0)
        return 0;
    fprintf(stderr, "kaon-simulate: %s\n", err.message);
    return is_misused ? 2 : 1;
}
