#!/bin/sh
# The request's body is on stdin. Stdout is the reply, and stderr the log.
set -eu

echo "Cache-Control: no-store" >&3
printf 'hello, %s\n' "${KAON_QUERY_name:-world}"
