/* The table against the rules as the manual states them, applied to every route in turn, while
 * random routes come and go. The rules read what a route was made of, and not what was parsed. */
#include "router/table.h"

#include <regex.h>

#include "seeded.h"

enum { STEPS = 20000, MOST_RULES = 120, MOST_PIECES = 4 };

/* A segment of a request, or a literal one of a route. */
static const struct word {
    const char *sent, *meant, *in_query;
} words[] = {
    {"a", "a", "a"},    {"%61", "a", "a"}, {"b", "b", "b"},           {"1", "1", "1"},
    {"22", "22", "22"}, {"A", "A", "A"},   {"a%2f1", "a/1", "a%2F1"}, {"", "", ""},
};
enum { LITERALS = 4 }; /* the first so many are used in routes */
static const struct word *const empty_word = &words[ARRAY_LEN(words) - 1];

static struct pattern {
    const char *text;
    regex_t compiled; /* by another library than the table's */
} patterns[] = {{"[0-9]+"}, {"[a1]"}, {"a.*"}, {".*1"}};

struct piece {
    const struct word *literal; /* NULL in a template */
    const struct pattern *pattern;
};

struct rule {
    const char *host; /* or NULL */
    struct piece pieces[MOST_PIECES];
    size_t count;
    enum { EXACT, REST, PREFIX } ending; /* a REST is pieces[count] */
    unsigned methods;                    /* bits by the index in methods; none means all */
    struct route *route;
};

static const char *const methods[] = {"GET", "HEAD", "PUT", "DELETE"};
enum { GET = 1 << 0, HEAD = 1 << 1 };

static const struct host {
    const char *sent, *name, *with_port;
} hosts[] = {
    {"x", "x", ""}, {"X.", "x", ""}, {"x:81", "x", "x:81"}, {"X.:81", "x", "x:81"},
    {"y", "y", ""}, {"", "", ""},    {"x:82", "x", "x:82"}, {"z:81", "z", "z:81"},
};

struct request {
    const struct host *host;
    size_t method;
    const struct word *words[MOST_PIECES + 1];
    size_t count;
};

struct world {
    struct route_table *table;
    struct rule *rules[MOST_RULES];
    size_t count;
};

/* The rules */

static bool pattern_takes(const struct pattern *pattern, const char *text)
{
    return !pattern || regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

static bool piece_takes(const struct piece *piece, const struct word *word)
{
    if (piece->literal)
        return strcmp(piece->literal->meant, word->meant) == 0;
    return word != empty_word && pattern_takes(piece->pattern, word->meant);
}

static bool fits(const struct rule *rule, const struct request *request)
{
    if (rule->host && strcmp(rule->host, request->host->name) != 0 &&
        strcmp(rule->host, request->host->with_port) != 0)
        return false;
    for (size_t i = 0; i < rule->count; i++)
        if (i == request->count || !piece_takes(&rule->pieces[i], request->words[i]))
            return false;
    if (rule->ending != REST)
        return rule->ending == PREFIX || request->count == rule->count;

    AUTO_BUFFER struct buffer rest = {0};
    for (size_t i = rule->count; i < request->count; i++)
        buffer_printf(&rest, "/%s", request->words[i]->meant);
    return rest.length &&
           pattern_takes(rule->pieces[rule->count].pattern, buffer_string(&rest) + 1);
}

static bool names_method(const struct rule *rule, const struct request *request)
{
    return !rule->methods || rule->methods & 1U << request->method;
}

static unsigned methods_answered(const struct rule *rule)
{
    return rule->methods & GET ? rule->methods | HEAD : rule->methods ?: ~0U;
}

/* Text that sorts as precedence does, the winner first. */
static char *rank(const struct rule *rule, const struct request *request)
{
    struct buffer text = {0};
    buffer_append_byte(&text, !rule->host ? 'c' : strchr(rule->host, ':') ? 'a' : 'b');
    for (size_t i = 0; i < rule->count; i++)
        buffer_append_byte(&text, rule->pieces[i].literal ? 'a' : 'b');
    buffer_append_byte(&text, (char)('c' + rule->ending));
    for (size_t i = 0; i < rule->count + (rule->ending == REST); i++)
        buffer_printf(&text, "%s ", rule->pieces[i].pattern ? rule->pieces[i].pattern->text : "~");
    buffer_append_byte(&text, names_method(rule, request) ? 'a' : 'b');
    return buffer_take(&text);
}

/* The comparison */

static void assert_slice(struct slice found, struct buffer *expected)
{
    AUTO_FREE char *text = xasprintf("%.*s", SLICE_ARGS(found));
    assert_string_equal(text, buffer_string(expected));
}

static void check_what_the_function_sees(const struct route_match *match,
                                         const struct request *request)
{
    const struct rule *rule = match->value;
    AUTO_BUFFER struct buffer params = {0};
    AUTO_BUFFER struct buffer rest = {0};
    for (size_t i = 0; i < request->count; i++) {
        const struct word *word = request->words[i];
        if (i >= rule->count && rule->ending != REST)
            buffer_printf(&rest, "/%s", word->sent);
        else if (i > rule->count)
            buffer_printf(&params, "%%2F%s", word->in_query);
        else if (!rule->pieces[i].literal)
            buffer_printf(&params, "%sv%zu=%s", params.length ? "&" : "", i, word->in_query);
    }
    assert_slice(match->params, &params);
    assert_slice(match->below, &rest);
}

static unsigned methods_listed(struct slice allow)
{
    unsigned listed = 0;
    while (allow.length) {
        struct slice method = slice_trim(slice_split(&allow, ','));
        for (size_t i = 0; i < ARRAY_LEN(methods); i++)
            listed += slice_equal(method, slice_of(methods[i])) << i;
    }
    return listed;
}

static enum route_outcome ask_table(struct world *world, const struct request *request,
                                    struct route_match *ret)
{
    static char path[64]; /* The match points into it. */
    char *end = path;
    for (size_t i = 0; i < request->count; i++)
        end = stpcpy(stpcpy(end, "/"), request->words[i]->sent);
    return route_table_match(world->table, slice_of(request->host->sent),
                             slice_of(methods[request->method]), slice_of(path), ret);
}

static enum route_outcome compare(struct world *world, const struct request *request)
{
    AUTO_FREE char *best = NULL;
    unsigned allowed = 0;
    for (size_t i = 0; i < world->count; i++) {
        const struct rule *rule = world->rules[i];
        if (!fits(rule, request))
            continue;
        allowed |= methods_answered(rule);
        AUTO_FREE char *its = rank(rule, request);
        if (methods_answered(rule) & 1U << request->method && (!best || strcmp(its, best) < 0))
            replace_string(&best, its);
    }

    struct route_match match;
    enum route_outcome outcome = ask_table(world, request, &match);
    assert_int_equal(outcome, best ? ROUTE_FOUND : allowed ? ROUTE_WRONG_METHOD : ROUTE_NOT_FOUND);
    if (outcome == ROUTE_WRONG_METHOD)
        assert_int_equal(methods_listed(match.allow), allowed);
    if (outcome == ROUTE_FOUND) {
        AUTO_FREE char *chosen = rank(match.value, request);
        assert_string_equal(chosen, best);
        assert_true(fits(match.value, request));
        assert_true(methods_answered(match.value) & 1U << request->method);
        check_what_the_function_sees(&match, request);
    }
    return outcome;
}

/* Random routes and requests */

static struct piece random_template(void)
{
    return (struct piece){.pattern = one_in(2) ? &patterns[below(ARRAY_LEN(patterns))] : NULL};
}

static struct rule random_rule(void)
{
    struct rule rule = {
        .host = PICK(NULL, NULL, "x", "x:81", "y"),
        .count = below(MOST_PIECES),
        .ending = one_in(2)   ? EXACT
                  : one_in(2) ? REST
                              : PREFIX,
        .methods = (unsigned)below(1 << 3),
    };
    for (size_t i = 0; i < rule.count; i++)
        rule.pieces[i] = one_in(2) ? random_template() : (struct piece){&words[below(LITERALS)]};
    if (rule.ending == REST)
        rule.pieces[rule.count] = random_template();
    else if (rule.ending == EXACT && (rule.count == 0 || one_in(8)))
        rule.pieces[rule.count++] = (struct piece){empty_word};
    return rule;
}

static json_t *config_of(const struct rule *rule)
{
    AUTO_BUFFER struct buffer path = {0};
    for (size_t i = 0; i < rule->count + (rule->ending == REST); i++) {
        const struct piece *piece = &rule->pieces[i];
        if (piece->literal)
            buffer_printf(&path, "/%s", piece->literal->sent);
        else
            buffer_printf(&path, "/{v%zu%s%s%s}", i, i == rule->count ? "..." : "",
                          piece->pattern ? ":" : "", piece->pattern ? piece->pattern->text : "");
    }
    if (path.length == 0 || (rule->ending == PREFIX && one_in(8)))
        buffer_append_byte(&path, '/');

    json_t *named = json_array();
    for (size_t i = 0; i < ARRAY_LEN(methods); i++)
        if (rule->methods & 1U << i)
            json_array_append_new(named, json_string(methods[i]));
    return json_pack("{ss ss* so}", rule->ending == PREFIX ? "prefix" : "path",
                     buffer_string(&path), "host", rule->host, "methods", named);
}

static void add_rule(struct world *world)
{
    struct rule *rule = xmalloc(sizeof *rule);
    *rule = random_rule();
    AUTO_JSON json_t *config = config_of(rule);
    struct error err;
    if (route_parse(config, &rule->route, &err) < 0)
        fail_msg("%s", err.message);
    route_table_add(world->table, rule->route, rule);
    world->rules[world->count++] = rule;
}

static void remove_rule(struct world *world, size_t index)
{
    AUTO_FREE struct rule *rule = world->rules[index];
    route_table_remove(world->table, rule->route);
    route_free(rule->route);
    world->rules[index] = world->rules[--world->count];
}

static struct request random_request(void)
{
    struct request request = {
        .host = &hosts[below(ARRAY_LEN(hosts))],
        .method = below(ARRAY_LEN(methods)),
        .count = 1 + below(MOST_PIECES + 1),
    };
    for (size_t i = 0; i < request.count; i++)
        request.words[i] = &words[below(ARRAY_LEN(words))];
    return request;
}

TEST(it_agrees_with_the_rules_while_routes_come_and_go)
{
    seeded_begin();
    struct world world = {route_table_new()};
    size_t outcomes[ROUTE_WRONG_METHOD + 1] = {0};
    for (size_t step = 0; step < STEPS; step++) {
        /* A full table shows precedence, and a sparse one what is refused. */
        size_t most = step / 1000 % 2 ? MOST_RULES : MOST_RULES / 10;
        if (below(most) < world.count)
            remove_rule(&world, below(world.count));
        else
            add_rule(&world);
        struct request request = random_request();
        outcomes[compare(&world, &request)]++;
    }
    for (size_t i = 0; i < ARRAY_LEN(outcomes); i++)
        assert_true(outcomes[i] > STEPS / 20);

    while (world.count)
        remove_rule(&world, 0);
    route_table_free(world.table);
}

int main(void)
{
    for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
        AUTO_FREE char *whole = xasprintf("^%s$", patterns[i].text);
        regcomp(&patterns[i].compiled, whole, REG_EXTENDED | REG_NOSUB);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_the_rules_while_routes_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
