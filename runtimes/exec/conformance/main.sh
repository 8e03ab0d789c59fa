#!/bin/sh
# The probe for `kaon runtime test`.
set -eu

case $PATH_INFO in
/describe)
  printf '%s\n' "method=$REQUEST_METHOD" "path=$PATH_INFO" "query=${KAON_QUERY_q-}" \
    "header=${HTTP_X_PROBE-}" "env=${PROBE-}" "request=$KAON_REQUEST_ID" \
    "function=$KAON_FUNCTION" "deadline=$KAON_DEADLINE" "type=$KAON_EVENT_TYPE" \
    "attempt=$KAON_EVENT_ATTEMPT" "caller=${KAON_CALLER-}"
  ;;
/status)
  printf '%s\n' 'Status: 418' 'x-probe: yes' 'set-cookie: a=1' 'set-cookie: b=2' >&3
  printf teapot
  ;;
/empty) ;;
/log)
  echo 'probe log' >&2
  printf logged
  ;;
/fail)
  echo 'probe failure' >&2
  exit 1
  ;;
/exit) exit 3 ;;
/sleep)
  sleep "${KAON_QUERY_ms:-0}e-3"
  printf awake
  ;;
/stream)
  echo 1
  sleep 0.3
  echo 2
  ;;
/call) printf ping | kaon-call "${KAON_QUERY_name-}" ;;
*)
  printf '%s\n' 'Status: 200' 'Content-Type: application/octet-stream' >&3
  exec cat
  ;;
esac
