/* exporter.h: gathers spans into batches, and sends them from a thread of its own.
 *
 * A name lookup or a TLS handshake can take long even when it is said not to block, and no call may
 * wait for the collector. The thread starts with the first span. */
#pragma once

#include "trace/collector.h"

struct exporter;

/* Takes the collector. It lasts as long as the process. */
struct exporter *exporter_new(struct collector *collector);

/* Copies an encoded span, or drops it if too many wait. */
void exporter_add(struct exporter *exporter, struct slice span);

/* Has what waits sent now, and blocks for up to a second until that has been tried. */
void exporter_finish(struct exporter *exporter);
