/* launcher.h: the process that forks the sandboxes of one runtime.
 *
 * It exists because forking the executor would be slow and would copy its secrets, and because the
 * root file system and the seccomp filter need then be built only once. It reads the messages of
 * docs/specialization.md from descriptor 3 and returns an exit status when that closes. */
#pragma once

/* interpreter is empty if the runtime has none. */
int launcher_run(const char *interpreter);

/* Answers every request with the reason. */
int launcher_refuse(const char *reason);
