#include "simulator/options.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

const char options_usage[] =
    "Usage: kaon-simulate [OPTIONS] [FILE]\n"
    "\n"
    "Plays calls against Kaon's autoscaler, a ten-minute keep-alive and Knative's defaults.\n"
    "FILE holds arrival times in seconds, one on each line. Without it, calls are made up.\n"
    "\n"
    "Traffic:\n"
    "  --pattern NAME        step, spike, ramp, periodic or sparse (each)\n"
    "  --rate N              calls a second at a pattern's peak (50)\n"
    "  --even                space the calls evenly, not at random\n"
    "  --seed N              (1)\n"
    "The function:\n"
    "  --service DURATION    how long a call takes on average (100ms)\n"
    "  --variation FRACTION  by how much more or less (0.5)\n"
    "  --computing FRACTION  how much of a call needs a CPU (0)\n"
    "  --start DURATION      how long an instance takes to start, under every policy (10ms)\n"
    "  --instance-size SIZE  the memory of an instance (10Mi)\n"
    "  --template-size SIZE  the memory of Kaon's frozen template (10Mi)\n"
    "Scaling, as for kaon deploy:\n"
    "  --metric NAME         concurrency, rps, backlog or latency (each)\n"
    "  --target N|DURATION   needs --metric\n"
    "  --min N, --max N, --concurrency N, --idle DURATION   (0, 20, 1, 5m)\n"
    "The machine:\n"
    "  --routers N, --cpus N   (2, 2)\n"
    "Output:\n"
    "  --timeline            also list each change in Kaon's number of instances\n"
    "  --crowd               instead, time decisions among 1,000, 10,000 and 100,000 functions\n";

enum kind { SWITCH, WORD, COUNT, NUMBER, DURATION_MS, DURATION_US, SIZE };

struct flag {
    const char *name;
    enum kind kind;
    void *value;
    double least, most; /* for a duration, in milliseconds */
};

/* What can be understood only once every flag has been read. */
struct words {
    const char *pattern, *metric, *target;
};

static int parse_amount(enum kind kind, const char *text, double *ret, struct error *err)
{
    if (kind == NUMBER || kind == COUNT) {
        char *end;
        *ret = strtod(text, &end);
        if (end == text || *end || !isfinite(*ret) || (kind == COUNT && *ret != floor(*ret)))
            return error_say(err, -EINVAL, "\"%s\" is not a %snumber", text,
                             kind == COUNT ? "whole " : "");
        return 0;
    }
    int64_t amount = 0;
    int r = (kind == SIZE ? size_parse : duration_parse)(text, &amount, err);
    *ret = (double)amount;
    return r;
}

static int set_flag(const struct flag *flag, const char *text, struct error *err)
{
    if (flag->kind == WORD) {
        *(const char **)flag->value = text;
        return 0;
    }
    double amount;
    int r = parse_amount(flag->kind, text, &amount, err);
    if (r < 0)
        return error_wrap(err, r, "%s", flag->name);
    if (amount < flag->least || amount > flag->most) {
        const char *unit = flag->kind == DURATION_MS || flag->kind == DURATION_US ? "ms" : "";
        return error_say(err, -ERANGE, "%s must be from %.15g%s to %.15g%s", flag->name,
                         flag->least, unit, flag->most, unit);
    }
    if (flag->kind == NUMBER)
        *(double *)flag->value = amount;
    else
        *(int64_t *)flag->value = (int64_t)amount * (flag->kind == DURATION_US ? MS_US : 1);
    return 0;
}

static int read_arguments(char **arguments, const struct flag *flags, const char **ret_file,
                          struct error *err)
{
    for (const char *argument; (argument = *arguments++);) {
        if (argument[0] != '-') {
            if (*ret_file)
                return error_say(err, -EINVAL, "only one file can be replayed");
            *ret_file = argument;
            continue;
        }
        struct slice rest = slice_of(argument), name = slice_split(&rest, '=');
        const struct flag *flag = flags;
        while (flag->name && !slice_equal(slice_of(flag->name), name))
            flag++;
        bool is_joined = argument[name.length] == '=';
        if (!flag->name || (flag->kind == SWITCH && is_joined))
            return error_say(err, -EINVAL, "there is no option %s: try --help", argument);
        if (flag->kind == SWITCH) {
            *(bool *)flag->value = true;
            continue;
        }
        const char *text = is_joined ? argument + name.length + 1 : *arguments++;
        if (!text)
            return error_say(err, -EINVAL, "%s needs a value", flag->name);
        int r = set_flag(flag, text, err);
        if (r < 0)
            return r;
    }
    return 0;
}

static int set_signal(struct scale *scale, const struct words *words, struct error *err)
{
    if (!words->metric)
        return words->target ? error_say(err, -EINVAL, "--target needs --metric") : 0;
    while (!text_equal(scale_metric_names[scale->metric], words->metric))
        if (!scale_metric_names[++scale->metric])
            return error_say(err, -EINVAL, "there is no metric %s: try --help", words->metric);
    if (!words->target)
        return 0;

    enum kind kind = scale->metric == SCALE_LATENCY ? DURATION_MS : NUMBER;
    int r = parse_amount(kind, words->target, &scale->target, err);
    if (r < 0)
        return error_wrap(err, r, "--target");
    return scale->target > 0 ? 0 : error_say(err, -ERANGE, "--target must be above 0");
}

static int conclude(struct options *options, const struct words *words, struct error *err)
{
    options->traffic.seed = options->scenario.seed;
    options->has_metric = words->metric != NULL;
    options->pattern = arrivals_find_pattern(words->pattern);
    if (words->pattern && !options->pattern)
        return error_say(err, -EINVAL, "there is no pattern %s: try --help", words->pattern);
    if ((options->file != NULL) + (options->pattern != NULL) + options->wants_crowd > 1)
        return error_say(err, -EINVAL, "give only one of a file, --pattern and --crowd");
    if (options->scenario.scale.min > options->scenario.scale.max)
        return error_say(err, -EINVAL, "--min is above --max");
    return set_signal(&options->scenario.scale, words, err);
}

int options_parse(char **arguments, struct options *ret, struct error *err)
{
    struct options options = {
        .scenario = simulation_default_scenario(),
        .traffic.peak_rate = 50,
        .instance_bytes = 10 * MIB,
        .template_bytes = 10 * MIB,
    };
    struct scenario *scenario = &options.scenario;
    struct words words = {0};
    const struct flag flags[] = {
        {"--pattern", WORD, &words.pattern},
        {"--rate", NUMBER, &options.traffic.peak_rate, 0, 10000},
        {"--even", SWITCH, &options.traffic.is_even},
        {"--seed", COUNT, &scenario->seed, 0, UINT32_MAX},
        {"--service", DURATION_US, &scenario->service_us, 1, 15 * MINUTE_MS},
        {"--variation", NUMBER, &scenario->variation, 0, 1},
        {"--computing", NUMBER, &scenario->computing, 0, 1},
        {"--start", DURATION_US, &scenario->start_us, 0, 15 * MINUTE_MS},
        {"--instance-size", SIZE, &options.instance_bytes, 0, 1024 * GIB},
        {"--template-size", SIZE, &options.template_bytes, 0, 1024 * GIB},
        {"--metric", WORD, &words.metric},
        {"--target", WORD, &words.target},
        {"--min", COUNT, &scenario->scale.min, 0, 1000},
        {"--max", COUNT, &scenario->scale.max, 1, 1000},
        {"--concurrency", COUNT, &scenario->slots, 1, 1000},
        {"--idle", DURATION_MS, &scenario->scale.idle_ms, 0, 24 * HOUR_MS},
        {"--routers", COUNT, &scenario->routers, 1, 100},
        {"--cpus", COUNT, &scenario->cpus, 1, 1000},
        {"--timeline", SWITCH, &options.wants_timeline},
        {"--crowd", SWITCH, &options.wants_crowd},
        {"--help", SWITCH, &options.wants_help},
        {0},
    };
    int r = read_arguments(arguments, flags, &options.file, err);
    if (r == 0)
        r = conclude(&options, &words, err);
    if (r == 0)
        *ret = options;
    return r;
}
