/* A list is not a snapshot: a later page may show a later state. Every page reports the version at
 * which the first was read, so a watch from there misses nothing. */
#include "controller/listing.h"

#include <inttypes.h>
#include <sodium.h>

#include "base/encoding.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/members.h"
#include "controller/reply.h"
#include "controller/scope.h"
#include "controller/watch.h"

enum { READ_AT_ONCE = 500 };

struct listing {
    struct reply reply;
    struct scope scope;
    size_t prefix;   /* which of the scope's is being read */
    char *from;      /* the key to go on at; NULL for the start */
    int64_t version; /* -1 until known */
    int64_t limit;   /* 0 for none */
    int64_t count;
};

/* A token is "VERSION.KEY", with the key in hex. */
static bool read_token(struct listing *listing, const char *token)
{
    struct slice hex = slice_of(token);
    if (text_parse_number(slice_split(&hex, '.'), &listing->version) < 0)
        return false;

    listing->from = xcalloc(hex.length + 1, 1);
    if (sodium_hex2bin((unsigned char *)listing->from, hex.length, hex.data, hex.length, NULL, NULL,
                       NULL) < 0)
        return false;
    int prefix = scope_find(&listing->scope, listing->from);
    listing->prefix = (size_t)prefix;
    return prefix >= 0;
}

/* next is the key of the first object that did not fit, or NULL. */
static void finish(struct listing *listing, struct buffer *out, const char *next)
{
    buffer_printf(out, "],\"metadata\":{\"resourceVersion\":\"%" PRId64 "\"", listing->version);
    if (next) {
        AUTO_FREE char *hex = hex_encode(slice_of(next));
        buffer_printf(out, ",\"continue\":\"%" PRId64 ".%s\"", listing->version, hex);
    }
    buffer_append(out, SLICE("}}\n"));
    reply_write(&listing->reply, buffer_slice(out));
    reply_end(&listing->reply);
}

/* Returns whether there is more to read. */
static bool move_past(struct listing *listing, const struct store_page *page)
{
    free(take_ptr(&listing->from));
    if (page->more) /* A space sorts before every character of a key. */
        listing->from = xasprintf("%s ", page->entries[page->count - 1].key);
    else
        listing->prefix++;
    return listing->prefix < listing->scope.prefix_count;
}

static void on_page(struct store_result *result, void *arg)
{
    struct listing *listing = arg;
    if (!reply_resume(&listing->reply, result->code, &result->error))
        return;
    if (listing->version < 0)
        listing->version = result->page.revision;

    AUTO_BUFFER struct buffer out = {0};
    if (!listing->reply.begun)
        buffer_append(&out, SLICE("{\"items\":["));
    for (size_t i = 0; i < result->page.count; i++) {
        const struct store_entry *entry = &result->page.entries[i];
        if (!scope_selects(&listing->scope, entry->value))
            continue;
        if (listing->limit && listing->count == listing->limit) {
            finish(listing, &out, entry->key);
            return;
        }
        if (listing->count++)
            buffer_append_byte(&out, ',');
        layout_present(&out, entry->value, entry->revision);
    }
    if (!move_past(listing, &result->page)) {
        finish(listing, &out, NULL);
        return;
    }
    reply_write(&listing->reply, buffer_slice(&out));
    reply_pump(&listing->reply);
}

static bool fetch_page(struct reply *reply)
{
    struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    struct store_range range = {listing->scope.prefixes[listing->prefix], true, listing->from,
                                READ_AT_ONCE};
    /* One more than fits tells whether there is a next page. */
    if (listing->limit && !listing->scope.selector)
        range.limit = (size_t)MIN(listing->limit - listing->count, READ_AT_ONCE) + 1;
    store_read(reply->controller->store, &range, on_page, listing);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    scope_release(&listing->scope);
    free(listing->from);
}

/* A list has no use for them, but a mistake is a mistake. */
static bool has_sound_watch_parameters(const struct call *call)
{
    int64_t version;
    bool bookmarks;
    return call_number(call, "resourceVersion", &version) &&
           call_flag(call, "bookmarks", &bookmarks);
}

void listing_start(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_page, release};

    bool watch = false;
    if (!call_flag(call, "watch", &watch))
        return;
    if (watch) {
        watch_start(call);
        return;
    }

    struct listing given = {.version = -1};
    if (!has_sound_watch_parameters(call) || !call_number(call, "limit", &given.limit) ||
        !scope_read(call, &given.scope))
        return;
    struct listing *listing = xmalloc(sizeof *listing);
    *listing = given;

    AUTO_FREE char *token = http_request_parameter(call->request, "continue");
    if (token && *token && !read_token(listing, token)) {
        release(&listing->reply);
        http_respond_problem(call->request, 400, "continue is not a token from this list");
        return;
    }
    if (listing->scope.member)
        member_start_over(listing->scope.member);
    reply_start(&listing->reply, &type, call);
}
