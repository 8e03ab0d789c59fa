/* network_uplink.h: the process that gives one sandbox its way out, and stays for as long as that.
 *
 * It starts pasta and configures the sandbox's interface. From then on it keeps a private sandbox
 * from whatever addresses the host comes to have. When it ends, for any reason, so does pasta.
 *
 *   on its line:  {"type":"ready","memory":BYTES}
 *   and at last:  {"type":"failed","message":TEXT}, or {"type":"ended"} if the sandbox has
 */
#pragma once

/* What it is started with: its line, and the pidfd of the sandbox's first process. */
enum { UPLINK_LINE_FD = 3, UPLINK_SANDBOX_FD = 4 };

/* The whole of `kaon-agent uplink MODE`. Returns the exit status. */
int uplink_run(const char *mode);
