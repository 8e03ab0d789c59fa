#include "client/download.h"

#include <curl/curl.h>

#include "base/fs.h"
#include "base/units.h"

enum { LONGEST_SILENCE_S = 30, LONGEST_DOWNLOAD_S = 600, MOST_REDIRECTS = 10 };

struct receiver {
    int out;
    int64_t room;
    int result;
};

static size_t receive(char *bytes, size_t size, size_t count, void *arg)
{
    struct receiver *receiver = arg;
    struct slice piece = {bytes, size * count};
    receiver->room -= (int64_t)piece.length;
    receiver->result = receiver->room < 0 ? -EFBIG : fs_write_all(receiver->out, piece);
    return receiver->result < 0 ? 0 : piece.length;
}

static void set_bounds(CURL *transfer, int64_t limit)
{
    curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(transfer, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(transfer, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)limit);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)LONGEST_SILENCE_S);
    curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, (long)LONGEST_SILENCE_S);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, (long)LONGEST_DOWNLOAD_S);
}

bool download_is_url(const char *place)
{
    return slice_starts_with(slice_of(place), SLICE("http://")) ||
           slice_starts_with(slice_of(place), SLICE("https://"));
}

int download(const char *url, int64_t limit, int out, struct error *err)
{
    struct receiver receiver = {.out = out, .room = limit};
    char complaint[CURL_ERROR_SIZE] = "";
    curl_global_init(CURL_GLOBAL_DEFAULT);
    CURL *transfer = curl_easy_init();
    set_bounds(transfer, limit);
    curl_easy_setopt(transfer, CURLOPT_URL, url);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "kaon");
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, complaint);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &receiver);

    CURLcode outcome = curl_easy_perform(transfer);
    long status = 0;
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(transfer);
    curl_global_cleanup();

    if (outcome == CURLE_FILESIZE_EXCEEDED || receiver.room < 0)
        return error_say(err, -EFBIG, "it is larger than the limit of %s", size_format(limit).text);
    if (receiver.result < 0)
        return error_set(err, receiver.result, "keep a temporary copy");
    if (outcome == CURLE_HTTP_RETURNED_ERROR || (outcome == CURLE_OK && status != 200))
        return error_say(err, status == 404 ? -ENOENT : -EIO, "the server answered %ld", status);
    if (outcome != CURLE_OK)
        return error_say(err, outcome == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "%s",
                         *complaint ? complaint : curl_easy_strerror(outcome));
    return 0;
}

char *download_describe(const char *url)
{
    const char *slashes = strstr(url, "//");
    const char *start = slashes ? slashes + 2 : url;
    const char *at = memrchr(start, '@', strcspn(start, "/?#"));
    const char *host = at ? at + 1 : start;
    return xasprintf("%.*s%.*s", (int)(start - url), url, (int)strcspn(host, "?#"), host);
}
