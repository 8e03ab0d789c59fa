apiVersion: kaon/v1
kind: TriggerType
metadata: {name: http}
spec:
  summary: Public requests that match a route
  example: path=/greet/{name} methods=GET
  config:
    - name: path
      help: This path, such as /a/{b}; {name:regex} limits what a segment may be
    - name: prefix
      help: Or this path and all below it; true says so of path
    - name: stripPrefix
      type: boolean
      help: The function sees only what follows the prefix
    - name: host
      help: Only for this host
    - name: methods
      type: list
      help: Only for these methods
    - name: cloudEvents
      type: boolean
      help: Callers may set the event's attributes
    - name: auth
      choices: [apiKey, basic, jwt, hmac]
      help: How callers prove who they are; --secret has the credentials
    - name: authHeader
      help: The header with the key, token or signature, if not the usual one
    - name: authParameter
      help: Also take the key or token from this query parameter
    - name: jwksUrl
      help: Where the keys for auth=jwt are published, in place of a secret
    - name: jwtIssuer
      help: A token's iss must be this
    - name: jwtAudience
      type: list
      help: A token's aud must have one of these; * for any
    - name: hmacFormat
      choices: [github, stripe, slack, standard, hex, base64]
      help: How webhooks are signed
    - name: hmacTolerance
      type: duration
      min: 1s
      max: 1d
      help: How far a signed timestamp may be from now (5m)
    - name: rateLimit
      help: Requests in a period, such as 10/s or 500/15m
    - name: rateBurst
      type: integer
      help: How many of them may come at once (all)
    - name: rateBy
      choices: [address, user, route]
      help: Whose requests are counted together (address)
    - name: maxBody
      help: The largest request body, such as 64Ki, if less than the server's
    - name: corsOrigins
      type: list
      help: Sites whose pages may call, such as https://app.example.com; * for any
    - name: corsMethods
      type: list
      help: The methods that they may use (the route's)
    - name: corsHeaders
      type: list
      help: The request headers that they may set (any)
    - name: corsExpose
      type: list
      help: More response headers that they may read
    - name: corsCredentials
      type: boolean
      help: They may send cookies and saved passwords
    - name: corsMaxAge
      type: duration
      help: How long a browser may keep a preflight's answer (10m)
    - name: ingress
      type: boolean
      help: In a cluster, keep an Ingress for this route; the next three imply it
    - name: ingressClass
      pattern: '[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?'
      patternHelp: must be the name of an IngressClass, such as traefik
      help: Its class, if not the cluster's default
    - name: ingressAnnotations
      type: map
      help: One of its annotations
    - name: ingressTlsSecret
      pattern: '[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?'
      patternHelp: must be the name of a Kubernetes Secret
      help: The Kubernetes Secret with its certificate, in the release's namespace
  secretKeys:
    - name: htpasswd
      help: For basic, a file of users. Or give NAME=PASSWORD, and for apiKey NAME=KEY
    - name: secret
      help: For hmac and jwt, the shared secret. A public key for jwt may have any name
    - name: ca
      help: For jwksUrl, its server's certificate authority as PEM
