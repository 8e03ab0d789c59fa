/* thread.h: a thread that nobody joins. */
#pragma once

/* It takes no signals, so those still reach the loop's thread. Returns 0 or a negative errno. */
int thread_start(void *(*run)(void *arg), void *arg);
