#include "triggers/redis/intake.h"

#include "base/text.h"

/* Redis does not undo a script that fails, so an element is copied before it is removed. A server
 * that is out of memory lets a script go on only once it has written: the XTRIM, which removes
 * nothing, is what lets a full server be drained. */
static const char take_script[] =
    "local stream, left = KEYS[1], tonumber(ARGV[1])\n"
    "local function drain(list, from_left)\n"
    "  while left > 0 do\n"
    "    local element = redis.call('LINDEX', list, from_left and 0 or -1)\n"
    "    if not element then return end\n"
    "    redis.call('XADD', stream, '*', '" INTAKE_BODY_FIELD "', element)\n"
    "    redis.call(from_left and 'LPOP' or 'RPOP', list)\n"
    "    left = left - 1\n"
    "  end\n"
    "end\n"
    "redis.call('XTRIM', stream, 'MINID', 0)\n"
    "drain(KEYS[2], true)\n"
    "drain(KEYS[3], ARGV[2] == 'LEFT')\n";

void intake_init(struct intake *intake, const json_t *config)
{
    const char *list = json_text_at(config, "topic", "");
    *intake = (struct intake){
        .list = list,
        .processing = xasprintf("%s:kaon:processing", list),
        .stream = xasprintf("%s:kaon:taken", list),
        .from_left = text_equal(json_text_at(config, "from", "left"), "left"),
    };
}

void intake_release(struct intake *intake)
{
    free(intake->processing);
    free(intake->stream);
}

static const char *end_of(const struct intake *intake)
{
    return intake->from_left ? "LEFT" : "RIGHT";
}

void intake_wait(const struct intake *intake, struct connection *connection, int seconds,
                 reply_fn *replied, void *arg)
{
    connection_send(connection, replied, arg, "BLMOVE %s %s %s RIGHT %d", intake->list,
                    intake->processing, end_of(intake), seconds);
}

void intake_take(const struct intake *intake, struct connection *connection, size_t count,
                 reply_fn *replied, void *arg)
{
    connection_send(connection, replied, arg, "EVAL %s 3 %s %s %s %d %s", take_script,
                    intake->stream, intake->processing, intake->list, (int)count, end_of(intake));
}
