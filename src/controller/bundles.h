/* bundles.h: uploads and downloads, streamed between the client and the disk. */
#pragma once

#include "controller/call.h"

void bundles_upload(const struct call *call);

/* The call's name is the digest. */
void bundles_download(const struct call *call);
