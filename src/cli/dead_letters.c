#include "cli/dead_letters.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/absence.h"
#include "cli/answer.h"
#include "cli/colour.h"
#include "cli/output.h"
#include "cli/table.h"
#include "model/event.h"

#define COLLECTION "dead-letters"
#define BULK_PATIENCE_MS (10 * MINUTE_MS)

enum { LONGEST_ERROR = 100, LONGEST_BODY = 2048 };

static const struct flag filter_flags[] = {
    {"trigger", "TRIGGER", "Those of this trigger"},
    {"function", "FUNCTION", "Those that were meant for this function"},
    {0},
};

static int read_filter(const struct arguments *arguments, struct dead_letter_filter *ret,
                       struct error *err)
{
    struct dead_letter_filter filter = {
        .trigger = arguments_value(arguments, "trigger", NULL),
        .function = arguments_value(arguments, "function", NULL),
    };
    if (filter.trigger && name_check(filter.trigger, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--trigger");
    if (filter.function && name_check(filter.function, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--function");
    *ret = filter;
    return 0;
}

/* An empty id would make the path that of all dead letters. */
static int check_ids(const struct arguments *arguments, struct error *err)
{
    for (size_t i = 0; i < arguments->word_count; i++)
        if (!*arguments->words[i])
            return usage_error(err, "an id is empty");
    return 0;
}

static void append_filtered_path(struct buffer *path, const struct session *session,
                                 const char *suffix, struct dead_letter_filter filter)
{
    AUTO_FREE char *plain = session_path(session, COLLECTION, NULL, suffix);
    buffer_append(path, slice_of(plain));
    client_add_parameter(path, "trigger", filter.trigger);
    client_add_parameter(path, "function", filter.function);
}

int64_t dead_letters_count(struct session *session, struct dead_letter_filter filter)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_FREE char *limit = xasprintf("%d", DEAD_LETTERS_MOST_COUNTED);
    append_filtered_path(&path, session, "", filter);
    client_add_parameter(&path, "limit", limit);

    struct client_request request = {.path = buffer_string(&path)};
    AUTO_JSON json_t *page = NULL;
    struct error ignored;
    session_call(session, &request, NULL, &page, &ignored);
    return (int64_t)json_array_size(json_at(page, "items"));
}

struct phrase dead_letters_counted(int64_t count)
{
    return counted(count,
                   count < DEAD_LETTERS_MOST_COUNTED ? "dead letter" : "or more dead letter");
}

static void print_letters(const json_t *letters)
{
    static const char *const headings[] = {"ID",       "AGE",  "TRIGGER", "FUNCTION",
                                           "ATTEMPTS", "SIZE", "ERROR",   NULL};
    struct table table = {.headings = headings};
    size_t i;
    json_t *letter;
    json_array_foreach(letters, i, letter) {
        char error[LONGEST_ERROR];
        text_copy(error, sizeof error, json_text_at(letter, "error", ""));
        table_add_text(&table, letter, "id");
        table_add_age(&table, json_text_at(letter, "time", ""));
        table_add_text(&table, letter, "trigger");
        table_add_text(&table, letter, "function");
        table_add_number(&table, letter, "attempts");
        table_add(&table, "%s", size_format(json_int_at(letter, "size", 0)).text);
        table_add(&table, "%s", error);
    }
    table_print(&table);
}

/* name is NULL if there is no such filter. Letters outlast what they name, so it need not exist. */
static void note_filter(struct session *session, enum kind_id kind, const char *name)
{
    AUTO_FREE char *nearest =
        name ? absence_nearest(session, session_refer(session, kind, name)) : NULL;
    if (nearest)
        note("There is no %s \"%s\"; did you mean \"%s\"?", kinds[kind].singular, name, nearest);
}

static void explain_emptiness(struct session *session, struct dead_letter_filter filter)
{
    note("No dead letters %s in namespace %s.",
         filter.trigger || filter.function ? "match" : "found", session->namespace);
    note_filter(session, KIND_TRIGGER, filter.trigger);
    note_filter(session, KIND_FUNCTION, filter.function);
}

static int list_letters(const struct arguments *arguments, struct error *err)
{
    enum format format;
    struct dead_letter_filter filter = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = read_filter(arguments, &filter, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_BUFFER struct buffer path = {0};
    AUTO_JSON json_t *list = NULL;
    append_filtered_path(&path, session, "", filter);
    r = session_list(session, buffer_string(&path), &list, err);
    if (r < 0)
        return r;
    if (format != FORMAT_TEXT)
        print_value(list, format);
    else if (json_array_size(json_at(list, "items")))
        print_letters(json_at(list, "items"));
    else
        explain_emptiness(session, filter);
    return 0;
}

const struct command dead_letters_list_command = {
    .name = "dead-letters list",
    .summary = "List the events that could not be delivered",
    .details = "One without a trigger was an async call.",
    .example = "kaon dead-letters list --function hello",
    .flags = {filter_flags, format_flags, session_flags},
    .run = list_letters,
};

/* Prints nothing if object has no such bytes. */
static void print_field(const char *label, const json_t *object, const char *field)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    event_get_bytes(object, field, &bytes, &ignored);
    text_append_printable(&text, buffer_slice(&bytes));
    print_labelled(label, buffer_string(&text));
}

static void print_headers(const json_t *message)
{
    size_t i;
    json_t *pair;
    json_array_foreach(json_at(message, "headers"), i, pair)
        print("  %s: %s", json_text_at(json_array_get(pair, 0), "", ""),
              json_text_at(json_array_get(pair, 1), "", ""));
}

static void print_indented(struct slice bytes)
{
    AUTO_BUFFER struct buffer safe = {0};
    text_append_printable(&safe, bytes);
    AUTO_FREE char *lines = indent("  ", buffer_string(&safe));
    if (*lines)
        print("\n%s", lines);
}

static void print_excerpt(const json_t *message, const char *flag_for_all)
{
    AUTO_BUFFER struct buffer body = {0};
    struct error ignored;
    event_get_bytes(message, "body", &body, &ignored);
    print_indented((struct slice){body.data, MIN(body.length, LONGEST_BODY)});
    if (body.length > LONGEST_BODY)
        print("  (the first %d of %zu bytes; %s has all)", LONGEST_BODY, body.length, flag_for_all);
}

/* A handler's stack trace says more than the problem document around it. */
static void print_response(const json_t *response)
{
    AUTO_JSON json_t *problem = json_loads(json_text_at(response, "body", ""), 0, NULL);
    const char *trace = json_text_at(problem, "trace", NULL);
    print("\nLast answer (%jd):", (intmax_t)json_int_at(response, "status", 0));
    print_headers(response);
    if (trace)
        print_indented(slice_of(trace));
    else
        print_excerpt(response, "-o json");
}

static void print_letter(const json_t *letter)
{
    const json_t *event = json_at(letter, "event"), *response = json_at(letter, "response");
    print_field("Id", letter, "id");
    print_field("Time", letter, "time");
    print_labelled("Trigger", json_text_at(letter, "trigger", "none: it was an async call"));
    print_field("Function", letter, "function");
    print_field("Topic", event, "topic");
    print_field("Key", event, "key");
    print("Attempts: %jd", (intmax_t)json_int_at(letter, "attempts", 0));
    print_field("Error", letter, "error");

    print("\nEvent %s (%s %s):", json_text_at(event, "id", ""),
          json_text_at(event, "method", "POST"), json_text_at(event, "path", "/"));
    print_headers(event);
    print_excerpt(event, "--body");
    if (response)
        print_response(response);
}

static int print_payload(const json_t *letter, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    int r = event_get_bytes(json_at(letter, "event"), "body", &body, err);
    return r < 0 ? r : print_body(buffer_slice(&body), err);
}

static int show_letter(const struct arguments *arguments, struct error *err)
{
    if (arguments_has(arguments, "body") && arguments_has(arguments, "output"))
        return usage_error(err, "use only one of --body and --output");
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = check_ids(arguments, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = session_path(session, COLLECTION, arguments->words[0], "");
    AUTO_JSON json_t *letter = NULL;
    r = session_call(session, &(struct client_request){.path = path}, NULL, &letter, err);
    if (r < 0)
        return r;
    if (arguments_has(arguments, "body"))
        return print_payload(letter, err);
    if (format == FORMAT_TEXT)
        print_letter(letter);
    else
        print_value(letter, format);
    return 0;
}

static const struct flag show_flags[] = {
    {"body", .help = "Print only the event's body, byte for byte"},
    {0},
};

const struct command dead_letters_show_command = {
    .name = "dead-letters show",
    .operands = "ID",
    .least_words = 1,
    .most_words = 1,
    .summary = "Show a dead letter, and the last answer to it",
    .example = "kaon dead-letters show 1 --body",
    .flags = {show_flags, format_flags, session_flags},
    .run = show_letter,
};

/* A way to be rid of dead letters. */
struct disposal {
    const char *method, *suffix;
    const char *done; /* also the field in which the server counts them */
};

static int dispose_by_id(struct session *session, const struct arguments *arguments,
                         const struct disposal *disposal, struct error *err)
{
    bool failed = false;
    for (size_t i = 0; i < arguments->word_count; i++) {
        const char *id = arguments->words[i];
        AUTO_FREE char *path = session_path(session, COLLECTION, id, disposal->suffix);
        struct client_request request = {.method = disposal->method, .path = path};
        int r = session_call(session, &request, NULL, NULL, err);
        if (r == -ECONNREFUSED)
            return r;
        if (r < 0)
            note_error("%s", err->message);
        else
            print("dead letter %s %s", id, disposal->done);
        failed |= r < 0;
    }
    return failed ? error_reported(err) : 0;
}

static int dispose_in_bulk(struct session *session, struct dead_letter_filter filter,
                           const struct disposal *disposal, struct error *err)
{
    AUTO_BUFFER struct buffer path = {0};
    append_filtered_path(&path, session, disposal->suffix, filter);
    struct client_request request = {
        .method = disposal->method,
        .path = buffer_string(&path),
        .timeout_ms = BULK_PATIENCE_MS,
    };
    AUTO_JSON json_t *reply = NULL;
    int r = session_call(session, &request, NULL, &reply, err);
    if (r == 0)
        print("%s %s", counted(json_int_at(reply, disposal->done, 0), "dead letter").text,
              disposal->done);
    return r;
}

static int dispose(const struct arguments *arguments, const struct disposal *disposal,
                   struct error *err)
{
    struct dead_letter_filter filter = {0};
    int r = read_filter(arguments, &filter, err);
    if (r == 0)
        r = check_ids(arguments, err);
    if (r != 0)
        return r;
    bool in_bulk = filter.trigger || filter.function || arguments_has(arguments, "all");
    if (in_bulk == (arguments->word_count > 0))
        return usage_error(err, "say which: either ids, or --trigger, --function or --all");

    AUTO_SESSION struct session *session = NULL;
    r = session_open(arguments, &session, err);
    if (r < 0)
        return r;
    return in_bulk ? dispose_in_bulk(session, filter, disposal, err)
                   : dispose_by_id(session, arguments, disposal, err);
}

static int replay_letters(const struct arguments *arguments, struct error *err)
{
    return dispose(arguments, &(struct disposal){"POST", "/replay", "replayed"}, err);
}

static int purge_letters(const struct arguments *arguments, struct error *err)
{
    return dispose(arguments, &(struct disposal){"DELETE", "", "purged"}, err);
}

static const struct flag all_flags[] = {
    {"all", .help = "All of the namespace"},
    {0},
};

const struct command dead_letters_replay_command = {
    .name = "dead-letters replay",
    .operands = "[ID]...",
    .most_words = SIZE_MAX,
    .summary = "Queue dead letters again",
    .details =
        "Each goes only to the function that failed, with its old event id and new attempts.",
    .example = "kaon dead-letters replay --trigger nightly",
    .flags = {filter_flags, all_flags, session_flags},
    .run = replay_letters,
};

const struct command dead_letters_purge_command = {
    .name = "dead-letters purge",
    .operands = "[ID]...",
    .most_words = SIZE_MAX,
    .summary = "Delete dead letters for good",
    .example = "kaon dead-letters purge --all",
    .flags = {filter_flags, all_flags, session_flags},
    .run = purge_letters,
};
