sources = files(
  'api_keys.c',
  'apr1.c',
  'cors.c',
  'jwt.c',
  'jwt_keys.c',
  'keys.c',
  'limiter.c',
  'passwords.c',
  'webhook.c',
)
uses = [base, http, model, cc.find_library('crypt'), openssl, sodium]
