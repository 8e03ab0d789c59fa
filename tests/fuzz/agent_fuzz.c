/* What passes between a sandbox and its executor. The input is taken for a message, for what an
 * instance prints, and for the agent's log records. */
#include "agent/journal.h"
#include "base/text.h"
#include "bundle/manifest.h"
#include "fuzz.h"
#include "sandbox/log_record.h"
#include "sandbox/packet.h"

static void keep_journal(struct cutter cutter, struct buffer *records)
{
    struct journal journal = {.now = 1};
    struct journal_source source = {.instance = 7, .stream = "stderr"};
    for (struct slice piece; cutter_next(&cutter, &piece);)
        journal_feed(&journal, &source, piece);
    journal_cut(&journal, &source);
    buffer_release(&source.line);
    *records = journal.records;
}

/* No output can pose as another instance's, or as the platform's. */
static void check_output(struct slice output)
{
    AUTO_BUFFER struct buffer whole = {0}, in_pieces = {0};
    keep_journal(cutter_whole(output), &whole);
    keep_journal(cutter_in_pieces(output), &in_pieces);
    REQUIRE_SAME(buffer_slice(&whole), buffer_slice(&in_pieces));

    for (struct slice rest = buffer_slice(&whole); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        struct log_record record;
        REQUIRE(line.length < LOG_RECORD_LONGEST && log_record_parse(line, &record));
        REQUIRE(record.time_ms == 1 && record.instance == 7 && text_equal(record.stream, "stderr"));
    }
}

static void check_records(struct slice records)
{
    AUTO_BUFFER struct buffer words = {0};
    struct log_record record;
    while (records.length)
        if (log_record_parse(slice_split(&records, '\n'), &record))
            log_record_keep_words(&record, &words);
    REQUIRE(words.length <= KIB && text_is_utf8(buffer_slice(&words)));
}

/* The input knows the key's id, but cannot have its signature. */
static void check_signatures(const json_t *request)
{
    static const unsigned char seed[MANIFEST_SEED_SIZE];
    const json_t *signatures = json_at(request, "signatures");
    if (!signatures)
        return;

    struct manifest_key key;
    manifest_key_from_seed(seed, &key);
    AUTO_JSON json_t *keys = json_pack("[o]", manifest_key_publish(&key));
    struct manifest manifest = manifest_of_request(request);
    struct error err;
    REQUIRE(manifest_verify(&manifest, signatures, keys, &err) < 0);

    AUTO_JSON json_t *genuine = json_pack("[o]", manifest_sign(&manifest, &key));
    REQUIRE(manifest_verify(&manifest, genuine, keys, &err) == 0);
    manifest.revision ^= 1;
    REQUIRE(manifest_verify(&manifest, genuine, keys, &err) < 0);
}

static bool check_message(struct slice datagram)
{
    AUTO_CLOSE int ours = -1, theirs = -1;
    AUTO_PACKET struct packet first = {0}, second = {0};
    struct error err;
    REQUIRE(packet_pair(&ours, &theirs, &err) == 0);
    if (!datagram.length || rights_send(theirs, datagram, NULL, 0) < 0 ||
        packet_receive(ours, MIB, &first) < 0)
        return false;

    REQUIRE(packet_send(ours, first.message, NULL, 0) == 0);
    REQUIRE(packet_receive(theirs, MIB, &second) == 0);

    /* Fractions are rounded, but only once. */
    AUTO_BUFFER struct buffer sent = {0}, received = {0};
    json_append(&sent, first.message);
    json_append(&received, second.message);
    REQUIRE_SAME(buffer_slice(&sent), buffer_slice(&received));
    check_signatures(first.message);
    return true;
}

bool fuzz_target(struct slice input)
{
    check_output(input);
    check_records(input);
    return check_message(input);
}
