sources = files(
  'body.c',
  'connection.c',
  'drain.c',
  'forward.c',
  'head.c',
  'lines.c',
  'message.c',
  'percent.c',
  'probes.c',
  'request.c',
  'response.c',
  'server.c',
  'stream.c',
  'upstream.c',
)
uses = [base, llhttp]
