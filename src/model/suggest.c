#include "model/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64, SHORTEST_PREFIX = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, cost[i - 1][j] + 1);
            best = MIN(best, cost[i][j - 1] + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return (size_t)cost[a_length][b_length];
}

void suggest_offer(struct suggestion *suggestion, const char *name)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t name_length = strlen(name);
    if (typed_length > LONGEST_NAME || name_length > LONGEST_NAME)
        return;

    size_t distance = edit_distance(suggestion->typed, typed_length, name, name_length);
    size_t shared = MIN(typed_length, name_length);
    bool mistyped = distance <= (MAX(typed_length, name_length) + 1) / 3;
    bool shortened = shared >= SHORTEST_PREFIX && strncasecmp(suggestion->typed, name, shared) == 0;
    if ((mistyped || shortened) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

const char *suggest_nearest(const char *typed, const char *const *names)
{
    struct suggestion suggestion = {.typed = typed};
    for (; *names; names++)
        suggest_offer(&suggestion, *names);
    return suggestion.best;
}
