/* browser.h: shows a page in the user's browser. */
#pragma once

#include <stdbool.h>

/* Starts $BROWSER, or on a desktop xdg-open, and does not wait. False if there is neither. */
bool browser_open(const char *url);
