openapi: 3.1.0
info:
  title: Kaon
  version: v1
  description: >-
    The API of a Kaon server. docs/api.md explains how the parts work together, and docs/objects.md
    what each field means. The schemas give the form in which values come back; a write may also
    quote a number or a boolean, give one for a string, give a list as "A,B", and null for nothing.
    An unknown field or parameter is an error. A body that fits its schema still gets 422 if its fields
    do not go together, and 400 if it has an integer beyond 64 bits or a key with a NUL in it.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:8090
security:
  - token: []

paths:
  /healthz:
    get:
      operationId: checkHealth
      summary: Whether the controller is running
      security: []
      responses:
        "200": {$ref: "#/components/responses/Probe"}
  /readyz:
    get:
      operationId: checkReadiness
      summary: Whether the controller serves the API
      security: []
      responses:
        "200": {$ref: "#/components/responses/Probe"}
        "503":
          $ref: "#/components/responses/Problem"
          description: A cluster's controller has not reached the store yet.
  /:
    get:
      operationId: getConsole
      summary: The web console's page
      security: []
      responses: &console
        "200":
          description: The file, gzipped if the request accepts that.
          content: {"*/*": {}}
        "304": {description: It is as If-None-Match has it.}
        "404":
          $ref: "#/components/responses/Problem"
          description: There is no such file, or the server was built without the console.
    head:
      operationId: checkConsole
      summary: The headers of the console's page
      security: []
      responses: *console
  /console/{file}:
    parameters:
      - {name: file, in: path, required: true, schema: {type: string}}
    get:
      operationId: getConsoleFile
      summary: A file that the console's page loads, or licenses.txt
      security: []
      responses: *console
    head:
      operationId: checkConsoleFile
      summary: The headers of a file of the console
      security: []
      responses: *console

  /v1/server:
    get:
      operationId: getServer
      summary: The server's version, public address and limits
      responses:
        "200":
          description: The server.
          content: {application/json: {schema: {$ref: "#/components/schemas/Server"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys:
    get:
      operationId: listKeys
      summary: The public keys that verify revisions' manifests
      responses:
        "200":
          description: The keys.
          content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys/rotate:
    post:
      operationId: rotateKeys
      summary: Replace the keys that sign revisions and encrypt secrets
      description: >-
        Answers once all that depended on the old keys has been rewritten. In a cluster the keys are
        changed in the release's Secret, and this only rewrites.
      parameters:
        - {name: key, in: query, description: Both by default., schema: {type: string, enum: [signing, secrets]}}
      responses:
        "200":
          description: The keys as they now are.
          content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/gc:
    post:
      operationId: collectGarbage
      summary: Remove old revisions and unused bundles now
      responses:
        "200":
          description: What was removed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [revisions, bundles, bytes]
                properties:
                  revisions: {type: integer}
                  bundles: {type: integer}
                  bytes: {type: integer, description: Of those bundles.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/node:
    get:
      operationId: getNode
      summary: What the executor is running
      responses:
        "200":
          description: The node.
          content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects:
    get:
      operationId: listAllObjects
      summary: List or watch several kinds in all namespaces, in one order
      parameters:
        - name: kinds
          in: query
          description: Plurals between commas. All kinds by default.
          style: form
          explode: false
          schema:
            type: array
            items: {enum: [secrets, configs, runtimes, revisions, functions, triggertypes, triggers]}
        - name: member
          in: query
          description: For the platform's roles only. Makes /v1/sync wait for the caller.
          schema: {$ref: "#/components/schemas/Name"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/continue"
        - $ref: "#/components/parameters/labelSelector"
        - $ref: "#/components/parameters/watch"
        - $ref: "#/components/parameters/bookmarks"
        - $ref: "#/components/parameters/resourceVersion"
      responses:
        "200": {$ref: "#/components/responses/List"}
        "410": {$ref: "#/components/responses/TooOld"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sync:
    post:
      operationId: sync
      summary: Wait until every live router and the executor have handled every change so far
      responses:
        "204": {description: They have.}
        "504":
          $ref: "#/components/responses/Problem"
          description: One has not, after 10 seconds. The detail names it.
        default: {$ref: "#/components/responses/Problem"}
  /v1/members:
    get:
      operationId: listMembers
      summary: The roles that a sync would wait for
      responses:
        "200":
          description: Their names.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, complete]
                properties:
                  items: {$ref: "#/components/schemas/Texts"}
                  complete:
                    type: boolean
                    description: False for 2 seconds after a cluster's controller takes the lead.
        default: {$ref: "#/components/responses/Problem"}
  /v1/leases/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getLease
      summary: Who holds a lease; 404 if nobody does
      responses:
        "200":
          description: The lease.
          content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: takeLease
      summary: Take a free lease, or renew one's own
      description: >-
        A write of an object or its status that has the header `Kaon-Fence: NAME/FENCE` fails with
        412 unless that lease is still held with that fence.
      security: [roleToken: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [holder, ttlMs]
              properties:
                holder: {type: string, minLength: 1}
                address: {type: string}
                ttlMs: {type: integer, minimum: 1, maximum: 3600000}
      responses:
        "200":
          description: It is the caller's.
          content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}
        "409":
          $ref: "#/components/responses/Problem"
          description: It is another's. The problem also has the members of a Lease.
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: giveUpLease
      summary: Give a lease up, if it is that holder's
      security: [roleToken: []]
      parameters:
        - {name: holder, in: query, required: true, schema: {type: string}}
      responses:
        "204": {description: That holder does not have it.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backup:
    get:
      operationId: backUp
      summary: Download every object, its bundles, the keys and the queue, as one archive
      description: docs/backup.md has the format. Nothing is sent until the parts are gathered.
      responses:
        "200":
          description: The archive. After a failure it is cut off.
          content: {application/x-tar: {}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/restore:
    post:
      operationId: restore
      summary: Fill an empty server from a backup, which may be compressed
      requestBody:
        required: true
        content: {application/x-tar: {}}
      responses:
        "200":
          description: All of it is stored.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [backup, notices]
                properties:
                  backup: {type: object, description: The archive's manifest.}
                  notices:
                    description: What will not work as it did.
                    type: array
                    items: {type: string}
        "409":
          $ref: "#/components/responses/Problem"
          description: The server has objects, events, or a part of another backup.
        "422":
          $ref: "#/components/responses/Problem"
          description: The archive is damaged, foreign or of a newer format. Nothing has changed.
        default: {$ref: "#/components/responses/Problem"}
  /v1/members/{name}/ack:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: acknowledgeSync
      summary: Confirm a bookmark's sync number
      security: [roleToken: []]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [sync], properties: {sync: {type: integer}}}
      responses:
        "204": {description: Noted.}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: scrapeMetrics
      summary: Every role's metrics, for Prometheus
      responses:
        "200":
          description: Prometheus's text format.
          content: {"text/plain; version=0.0.4; charset=utf-8": {}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/metrics:
    get:
      operationId: getAllMetrics
      summary: The same as JSON
      responses:
        "200":
          description: Every series.
          content: {application/json: {schema: {$ref: "#/components/schemas/Metrics"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/metrics:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: getMetrics
      summary: The metrics of a namespace's functions, triggers and events
      responses:
        "200":
          description: The series that have this namespace as a label.
          content: {application/json: {schema: {$ref: "#/components/schemas/Metrics"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/members/{name}/metrics:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: reportMetrics
      summary: Answer a scrape
      description: >-
        A member whose watch has the header `Kaon-Reports: ROLE` is sent a line of the type `REPORT`
        for each scrape, with a `ticket` and perhaps a `namespace`.
      security: [roleToken: []]
      parameters:
        - {name: ticket, in: query, required: true, schema: {type: integer}}
      requestBody:
        description: A row for each series, of its name, its labels' values and its numbers.
        content: {text/tab-separated-values: {}}
      responses:
        "204": {description: "Taken, or too late."}
        default: {$ref: "#/components/responses/Problem"}
  /v1/usage:
    get:
      operationId: listUsage
      summary: What each function has done lately, in every namespace that the token may view
      responses:
        "200":
          description: The functions that have had a call or an instance in the last hour.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/RecentUsage"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addUsage
      summary: Add to the history of usage, up to 4 MiB at a time
      security: [roleToken: []]
      parameters:
        - name: batch
          in: query
          required: true
          description: A random number. A batch that is sent again counts once.
          schema: {type: integer}
      requestBody:
        description: Rows as src/metrics/usage.h has them. Those of an unknown function are dropped.
        content: {text/tab-separated-values: {}}
      responses:
        "204": {description: Taken.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/logs:
    post:
      operationId: addLogs
      summary: Store log lines, up to 4 MiB at a time
      description: Each line also has `function`, a uid. Lines of an unknown function are dropped.
      security: [roleToken: []]
      requestBody:
        required: true
        content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/LogLine"}}}
      responses:
        "204": {description: Readers can see the lines.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/namespaces/{namespace}/{kind}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/kind"
    get:
      operationId: listObjects
      summary: List or watch the objects of one kind
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/continue"
        - $ref: "#/components/parameters/labelSelector"
        - $ref: "#/components/parameters/watch"
        - $ref: "#/components/parameters/bookmarks"
        - $ref: "#/components/parameters/resourceVersion"
      responses:
        "200": {$ref: "#/components/responses/List"}
        "410": {$ref: "#/components/responses/TooOld"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createObject
      summary: Create an object
      parameters:
        - $ref: "#/components/parameters/dryRun"
      requestBody: {$ref: "#/components/requestBodies/Object"}
      responses:
        "201": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/{kind}/{name}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/kind"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getObject
      summary: Read an object
      responses:
        "200":
          description: The object. A Secret comes without its values.
          content: {application/json: {schema: {$ref: "#/components/schemas/Object"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: replaceObject
      summary: Create or replace an object
      parameters:
        - $ref: "#/components/parameters/dryRun"
      requestBody: {$ref: "#/components/requestBodies/Object"}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "201": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchObject
      summary: Change an object with a JSON Merge Patch
      parameters:
        - $ref: "#/components/parameters/dryRun"
      requestBody:
        required: true
        content: {application/merge-patch+json: {schema: {type: object}}}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteObject
      summary: Delete an object
      description: A Function takes its Revisions, its logs and the Triggers marked as its routes.
      parameters:
        - $ref: "#/components/parameters/dryRun"
        - name: resourceVersion
          in: query
          description: Delete only if the object still has this version.
          schema: {$ref: "#/components/schemas/Version"}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/namespaces/{namespace}/revisions:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listRevisions
      summary: List or watch revisions
      parameters:
        - name: function
          in: query
          description: Only this function's, oldest first.
          schema: {$ref: "#/components/schemas/Name"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/continue"
        - $ref: "#/components/parameters/labelSelector"
        - $ref: "#/components/parameters/watch"
        - $ref: "#/components/parameters/bookmarks"
        - $ref: "#/components/parameters/resourceVersion"
      responses:
        "200": {$ref: "#/components/responses/List"}
        "410": {$ref: "#/components/responses/TooOld"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/revisions/{name}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - {name: name, in: path, required: true, schema: {type: string, examples: [bill@3]}}
    get:
      operationId: getRevision
      summary: Read a revision
      responses:
        "200":
          description: The revision.
          content: {application/json: {schema: {$ref: "#/components/schemas/Revision"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/namespaces/{namespace}/bundles:
    parameters:
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: uploadBundle
      summary: Upload a zip or tar, to be kept as a canonical bundle
      requestBody:
        required: true
        content: {application/octet-stream: {}}
      responses:
        "201":
          description: The bundle is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Bundle"}}}
        "413":
          $ref: "#/components/responses/Problem"
          description: The archive is past maxBundle or maxBundleFiles.
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/bundles/{digest}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - {name: digest, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}
    get:
      operationId: downloadBundle
      summary: Download a bundle
      responses:
        "200":
          description: The bytes that the digest is of.
          content: {application/x-tar: {}}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: checkBundle
      summary: Whether a bundle has been uploaded
      responses:
        "200": {description: It has.}
        "404": {description: It has not.}
        default: {description: The request failed.}

  /v1/namespaces/{namespace}/functions/{target}/invoke:
    summary: Call a function
    description: >-
      Any method is passed on, with its query, headers and body. With "Prefer: respond-async" the
      call is queued, takes the headers that publishing does, and its result's path is in Location.
      With "Kaon-Wrap-Reply: true" the reply to a call that is not queued has status 200, its own
      status in Kaon-Reply-Status, and each of its headers in a Kaon-Reply-Header, as a
      percent-encoded NAME=VALUE.
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/target"
    get: &invoke
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default:
          description: The function's reply or, with a Kaon-Error header, the platform's problem.
    head: *invoke
    post: *invoke
    put: *invoke
    patch: *invoke
    delete: *invoke
    options: *invoke
  /v1/namespaces/{namespace}/functions/{target}/invoke/{path}:
    summary: Call a function with a path
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/target"
      - {name: path, in: path, required: true, description: May hold slashes., schema: {type: string}}
    get: *invoke
    head: *invoke
    post: *invoke
    put: *invoke
    patch: *invoke
    delete: *invoke
    options: *invoke
  /v1/namespaces/{namespace}/functions/{name}/activity:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getActivity
      summary: A function's instances, and its recent starts, scaling decisions and failures
      responses:
        "200":
          description: The activity.
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/usage:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getUsage
      summary: A function's calls, latencies, instances and starts over the last hour or day
      parameters:
        - {name: range, in: query, schema: {type: string, enum: [1h, 24h], default: 1h}}
      responses:
        "200":
          description: The series.
          content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/logs:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getLogs
      summary: Read or follow a function's log
      parameters:
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: request, in: query, description: A Kaon-Request-Id., schema: {type: string}}
        - name: build
          in: query
          description: Unless it is 0, read the log of this revision's build instead.
          schema: {$ref: "#/components/schemas/Count"}
        - name: tail
          in: query
          description: Start this many matching lines before the end.
          schema: {$ref: "#/components/schemas/Count"}
        - name: follow
          in: query
          description: Go on with new lines until the function is deleted.
          schema: {type: boolean}
        - name: positions
          in: query
          description: Give each line its `position`.
          schema: {type: boolean}
        - name: after
          in: query
          description: Only the lines after the one with this `position`.
          schema: {$ref: "#/components/schemas/Count"}
      responses:
        "200":
          description: One record a line. A blank line is a heartbeat.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/LogLine"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/rollback:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    post:
      operationId: rollBack
      summary: Make a new revision from an old one
      parameters:
        - $ref: "#/components/parameters/dryRun"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                revision:
                  description: >-
                    By default the serving revision, if it is not the latest; otherwise the newest
                    one before it that differs from it and has ever been ready. A string is a quoted number.
                  type: [integer, string, "null"]
                  minimum: 1
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409":
          $ref: "#/components/responses/Problem"
          description: There is no revision to go back to.
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/cancel:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    post:
      operationId: cancelBuild
      summary: Cancel the build of the latest revision, and answer with that revision
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409":
          $ref: "#/components/responses/Problem"
          description: Nothing is being built.
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/canary/promote:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    post:
      operationId: promoteCanary
      summary: Give the canary all calls
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409":
          $ref: "#/components/responses/Problem"
          description: There is no canary that has loaded.
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/canary/abort:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    post:
      operationId: abortCanary
      summary: Roll the canary back
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409":
          $ref: "#/components/responses/Problem"
          description: There is no canary, or it has been promoted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/canary/retry:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    post:
      operationId: retryCanary
      summary: Make a new revision like the canary that was rolled back
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409":
          $ref: "#/components/responses/Problem"
          description: No canary was rolled back.
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/functions/{name}/status:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    patch:
      operationId: patchStatus
      summary: Report how a load went
      description: &statusRule >-
        `status` is a merge patch, and gets 422 if the result does not fit the object's schema.
        Fields that the schema lacks are left out.
      security: [roleToken: []]
      requestBody: &statusPatch
        required: true
        content:
          application/merge-patch+json:
            schema:
              type: object
              required: [metadata, status]
              properties:
                metadata: {type: object, required: [uid], properties: {uid: {type: string}}}
                status: {type: object}
                revision:
                  type: integer
                  description: The one that a function's `conditions` are about, which a later deploy may have overtaken.
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/triggers/{name}/status:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    patch:
      operationId: patchTriggerStatus
      summary: Report a trigger's connection, lag and errors
      description: >-
        For trigger controllers. `status` is a merge patch for a TriggerStatus, and gets 422 where it
        does not fit one. `lanes` and `since` stay as they are.
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema:
              type: object
              required: [status]
              properties:
                metadata: {type: object, properties: {uid: {type: string}}}
                status: {type: object}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/revisions/{name}/status:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - {name: name, in: path, required: true, schema: {type: string, examples: [bill@3]}}
    patch:
      operationId: patchBuild
      summary: Report how a build is going
      description: *statusRule
      security: [roleToken: []]
      requestBody: *statusPatch
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/secrets/{name}/data:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getSecretData
      summary: Read a secret with its values
      description: A router or a trigger controller gets only one that a trigger of its type names.
      security: [roleToken: []]
      parameters:
        - name: trigger
          in: query
          description: That trigger. Without this, all of the namespace's are searched.
          schema: {$ref: "#/components/schemas/Name"}
      responses:
        "200":
          description: The secret.
          content: {application/json: {schema: {$ref: "#/components/schemas/Secret"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identity:
    get:
      operationId: getIdentity
      summary: Whose the request's token is
      responses:
        "200":
          description: Its name and rights.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tickets:
    post:
      operationId: createTicket
      summary: Make a ticket, which starts one session within two minutes
      responses:
        "201":
          description: The ticket.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [ticket, expiresAt]
                properties:
                  ticket: {type: string}
                  expiresAt: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions:
    post:
      operationId: createSession
      summary: Start a session of up to 12 hours, with the rights of the request's token or ticket
      responses:
        "201":
          description: What to send as the bearer token.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [token, expiresAt]
                properties:
                  token: {type: string}
                  expiresAt: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/current:
    delete:
      operationId: endSession
      summary: End the session that makes the request
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit:
    get:
      operationId: readAudit
      summary: The latest changes and refusals in every namespace that the caller's token is for
      parameters: &auditParameters
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: before, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: token, in: query, description: A token's name., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
      responses: &auditResponses
        "200":
          description: The records, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/audit:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: readNamespaceAudit
      summary: The latest changes and refusals in one namespace
      parameters: *auditParameters
      responses: *auditResponses
  /v1/tokens:
    get:
      operationId: listTokens
      summary: List the tokens of every namespace that the caller's is for
      responses:
        "200":
          description: The tokens, without their texts.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tokens"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Make a token for all namespaces
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenOrder"}}}
      responses:
        "201":
          description: The token. Its text is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: revokeToken
      summary: Revoke a token for all namespaces
      responses:
        "200":
          description: The token that was.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/tokens:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listNamespaceTokens
      summary: List a namespace's tokens
      responses:
        "200":
          description: The tokens, without their texts.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tokens"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createNamespaceToken
      summary: Make a token for one namespace
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenOrder"}}}
      responses:
        "201":
          description: The token. Its text is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    delete:
      operationId: revokeNamespaceToken
      summary: Revoke a token for one namespace
      responses:
        "200":
          description: The token that was.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queue:
    get:
      operationId: streamQueue
      summary: Stream the events of a carrier's mailboxes
      parameters:
        - name: carrier
          in: query
          required: true
          description: A trigger type.
          schema: {type: string}
      responses:
        "200":
          description: One record a line, without end. A blank line is a heartbeat.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/QueueLine"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: writeQueue
      summary: Settle, publish and record, in one commit
      description: An item that is not valid gets 422 in the report, and the others go ahead.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueueItems"}}}
      responses:
        "200":
          description: What became of each item.
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueReport"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/topics:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listTopics
      summary: The topics that have triggers or unclaimed events
      responses:
        "200":
          description: In order of name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Topics"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/topic"
    delete:
      operationId: purgeTopic
      summary: Drop a topic's unclaimed events
      responses:
        "200": {$ref: "#/components/responses/Purged"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/topics/{topic}/events:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/eventKey"
      - $ref: "#/components/parameters/eventDelay"
      - $ref: "#/components/parameters/idempotencyKey"
    post:
      operationId: publish
      summary: Publish an event
      requestBody: {$ref: "#/components/requestBodies/Event"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/triggers/{name}/events:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/eventKey"
      - $ref: "#/components/parameters/eventDelay"
      - $ref: "#/components/parameters/idempotencyKey"
    post:
      operationId: fire
      summary: Send an event to one trigger
      parameters:
        - name: position
          in: query
          description: A duplicate unless this is above the trigger's position, which it becomes.
          schema: {$ref: "#/components/schemas/Count"}
        - name: overlap
          in: query
          description: With forbid, a lane that has a due event skips this one.
          schema: {enum: [allow, forbid]}
      requestBody: {$ref: "#/components/requestBodies/Event"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/triggers/{name}/history:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/name"
    get:
      operationId: getHistory
      summary: A trigger's last 1,000 records
      parameters:
        - name: limit
          in: query
          description: Only the last so many.
          schema: {$ref: "#/components/schemas/Count"}
      responses:
        "200":
          description: Oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: appendHistory
      summary: Add records, unless a position is given and is not above the trigger's
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/HistoryOrder"}}}
      responses:
        "202":
          description: They are on disk, or were duplicates.
          content: {application/json: {schema: {$ref: "#/components/schemas/Appended"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/results/{result}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/result"
    get:
      operationId: getResult
      summary: The result of an async call
      parameters:
        - name: wait
          in: query
          description: How long to wait for it, such as 30s. More than 5m counts as 5m.
          schema: {$ref: "#/components/schemas/Duration"}
      responses:
        "200":
          description: It has finished.
          content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
        "202":
          description: It has not.
          content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/dead-letters:
    get:
      operationId: listAllDeadLetters
      summary: List the dead letters of every namespace that the caller's token is for
      parameters:
        - &deadOrder {name: newestFirst, in: query, schema: {type: boolean}}
        - &deadLimit
          name: limit
          in: query
          description: 100 by default, and at most 1,000.
          schema: {$ref: "#/components/schemas/Count"}
        - $ref: "#/components/parameters/continue"
      responses:
        "200":
          description: Oldest first, unless asked otherwise. Each has its namespace.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetters"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/dead-letters/counts:
    get:
      operationId: countDeadLetters
      summary: Count the dead letters of each trigger and function, in the same namespaces
      responses:
        "200":
          description: Up to 5,000 counts.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterCounts"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/dead-letters:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listDeadLetters
      summary: List dead letters
      parameters:
        - $ref: "#/components/parameters/deadTrigger"
        - $ref: "#/components/parameters/deadFunction"
        - *deadOrder
        - *deadLimit
        - $ref: "#/components/parameters/continue"
      responses:
        "200":
          description: Oldest first, unless asked otherwise.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetters"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: purgeDeadLetters
      summary: Drop dead letters
      parameters:
        - $ref: "#/components/parameters/deadTrigger"
        - $ref: "#/components/parameters/deadFunction"
      responses:
        "200": {$ref: "#/components/responses/Purged"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/dead-letters/replay:
    parameters:
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: replayDeadLetters
      summary: Queue dead letters again
      parameters:
        - $ref: "#/components/parameters/deadTrigger"
        - $ref: "#/components/parameters/deadFunction"
      responses:
        "200": {$ref: "#/components/responses/Replayed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/dead-letters/{letter}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/letter"
    get:
      operationId: getDeadLetter
      summary: A dead letter with its event and the last response
      responses:
        "200":
          description: The dead letter.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetter"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: purgeDeadLetter
      summary: Drop a dead letter
      responses:
        "200": {$ref: "#/components/responses/Purged"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/dead-letters/{letter}/replay:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/letter"
    post:
      operationId: replayDeadLetter
      summary: Queue a dead letter again
      responses:
        "200": {$ref: "#/components/responses/Replayed"}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >-
        The contents of admin.token in the data folder, or a token or session made here. docs/access.md says
        which role each operation needs; any other gets 403.
    roleToken:
      type: http
      scheme: bearer
      description: Held only by the platform's own processes. Any other valid token gets 403.

  parameters:
    namespace: {name: namespace, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    kind:
      name: kind
      in: path
      required: true
      schema: {type: string, enum: [secrets, configs, runtimes, functions, triggertypes, triggers]}
    target:
      name: target
      in: path
      required: true
      description: NAME or NAME@REVISION.
      schema: {type: string}
    dryRun:
      name: dryRun
      in: query
      description: Check and answer as usual, but store nothing.
      schema: {type: boolean}
    limit:
      name: limit
      in: query
      description: The most items in a page. Without it, or with 0, the list is whole.
      schema: {$ref: "#/components/schemas/Count"}
    continue:
      name: continue
      in: query
      description: The previous page's metadata.continue.
      schema: {type: string}
    labelSelector:
      name: labelSelector
      in: query
      description: KEY=VALUE, KEY!=VALUE, KEY or !KEY, between commas. All must hold.
      schema:
        type: string
        pattern: "^( *(!?[A-Za-z0-9_./-]{1,253}|[A-Za-z0-9_./-]{1,253} *!?=[^,]*) *(,|$))*$"
    watch:
      name: watch
      in: query
      description: Stream changes instead of listing.
      schema: {type: boolean}
    bookmarks:
      name: bookmarks
      in: query
      description: For a watch, send a bookmark after 8 s of silence. A member always gets them.
      schema: {type: boolean}
    resourceVersion:
      name: resourceVersion
      in: query
      description: For a watch, the version to go on from. By default, now.
      schema: {$ref: "#/components/schemas/Version"}
    topic:
      name: topic
      in: path
      required: true
      schema: {type: string, pattern: "^[A-Za-z0-9_.-]{1,200}$", not: {enum: [".", ".."]}}
    result: {name: result, in: path, required: true, schema: {type: string}}
    letter: {name: letter, in: path, required: true, schema: {type: string, pattern: "^[0-9]+$"}}
    deadTrigger: {name: trigger, in: query, schema: {type: string}}
    deadFunction: {name: function, in: query, description: Without a revision., schema: {type: string}}
    eventKey:
      name: Kaon-Key
      in: header
      description: Percent-encoded. Events with one key are delivered in order.
      schema: {type: string, pattern: "^([^%]|%(0[1-9A-Fa-f]|[1-9A-Fa-f][0-9A-Fa-f]))*$"}
    eventDelay:
      name: Kaon-Delay
      in: header
      description: A duration of up to 30d.
      schema: {$ref: "#/components/schemas/Duration"}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: A second event with this key and destination is a duplicate.
      schema: {type: string, maxLength: 256}

  requestBodies:
    Event:
      description: Any bytes. Content-Type, ce-* and other end-to-end headers go with them.
      content: {"*/*": {}}
    Object:
      description: The URL supplies apiVersion, kind, name and namespace if they are left out.
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Object"}}}

  responses:
    Accepted:
      description: It is on disk, or a duplicate. A full queue gives 429, and a full disk 507.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [id, duplicate, queued]
            properties:
              id: {type: string}
              duplicate: {type: boolean}
              queued: {type: integer, description: How many functions will get it.}
              result: {type: string, description: For an async call.}
    Purged:
      description: How many were dropped.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [purged]
            properties: {purged: {type: integer}}
    Replayed:
      description: How many were queued.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [replayed]
            properties: {replayed: {type: integer}}
    Probe:
      description: It is.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties: {status: {const: ok}}
    List:
      description: A list or, with watch, one event a line.
      content:
        application/json: {schema: {$ref: "#/components/schemas/List"}}
        application/x-ndjson: {schema: {$ref: "#/components/schemas/Event"}}
    Written:
      description: The object as it is now, or as it was when deleted. The write is on disk.
      headers:
        Kaon-Change:
          required: true
          schema: {type: string, enum: [created, updated, unchanged, deleted]}
      content: {application/json: {schema: {$ref: "#/components/schemas/Object"}}}
    Problem:
      description: The request failed, and changed nothing.
      content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Conflict:
      description: The name or the route is taken, or the resourceVersion or uid is stale.
      content: *problem
    Invalid:
      description: The content is not valid.
      content: *problem
    TooOld:
      description: The history does not reach that resourceVersion. List again.
      content: *problem

  schemas:
    Name: {type: string, pattern: "^[a-z0-9_][a-z0-9_-]{0,62}$"}
    Names: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/Name"}}
    Texts: {type: array, items: {type: string}}
    TextMap: {type: object, additionalProperties: {type: string}}
    Digest: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
    Count: {type: integer, format: int64, minimum: 0}
    Version: {type: string, pattern: "^[0-9]{1,18}$", description: A resourceVersion.}
    Duration:
      type: string
      pattern: "^(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(d|h|m|s|ms))+)$"
      examples: [250ms, 30s, 1h30m]
    Size:
      type: [string, number]
      pattern: "^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGT]i?|k)?B?$"
      examples: [256Mi, 1.5Gi]
    Time: {type: string, format: date-time}
    NoStatus: {type: object, maxProperties: 0}

    Problem:
      description: RFC 9457.
      type: object
      required: [title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        field: {type: string, description: The dotted path of the field at fault.}

    Object:
      oneOf:
        - $ref: "#/components/schemas/Function"
        - $ref: "#/components/schemas/Revision"
        - $ref: "#/components/schemas/Trigger"
        - $ref: "#/components/schemas/TriggerType"
        - $ref: "#/components/schemas/Runtime"
        - $ref: "#/components/schemas/Secret"
        - $ref: "#/components/schemas/Config"
      discriminator: {propertyName: kind}

    Metadata:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        namespace: {$ref: "#/components/schemas/Name"}
        labels: {$ref: "#/components/schemas/TextMap"}
        annotations: {$ref: "#/components/schemas/TextMap"}
        uid: {type: string}
        resourceVersion: {type: string, description: Opaque.}
        generation: {type: integer, readOnly: true}
        creationTimestamp: {$ref: "#/components/schemas/Time", readOnly: true}

    Function:
      type: object
      additionalProperties: false
      required: [kind, metadata, spec]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Function}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          additionalProperties: false
          required: [source]
          description: "`runtime` is required too, unless the source is an image."
          properties:
            runtime: &runtime {$ref: "#/components/schemas/Name"}
            source: &source {$ref: "#/components/schemas/Source"}
            handler: &handler {type: string, examples: [main.handler]}
            style: &style {$ref: "#/components/schemas/Name"}
            env: &env {$ref: "#/components/schemas/TextMap"}
            secrets: &secrets {$ref: "#/components/schemas/Names"}
            configs: &configs {$ref: "#/components/schemas/Names"}
            links: &links {$ref: "#/components/schemas/TextMap"}
            timeout: &timeout {$ref: "#/components/schemas/Duration", default: 30s}
            loadTimeout: &loadTimeout {$ref: "#/components/schemas/Duration", default: 60s}
            memory: &memory {$ref: "#/components/schemas/Size", default: 256Mi}
            cpu: &cpu {type: [number, string], default: 1, examples: [0.5, 250m]}
            processes: &processes {type: integer, minimum: 1, maximum: 1000000, default: 256}
            network: &network {type: string, enum: [host, private, none]}
            fork: &fork {type: boolean, default: true}
            build: &build {$ref: "#/components/schemas/BuildOptions"}
            queueTimeout: {$ref: "#/components/schemas/Duration", default: 60s}
            scale: {$ref: "#/components/schemas/Scale"}
            canary: {$ref: "#/components/schemas/CanaryRules"}
        status:
          type: object
          readOnly: true
          additionalProperties: false
          properties:
            latestRevision: {type: integer}
            readyRevision: {type: integer}
            observedGeneration: {type: integer}
            conditions: {type: array, items: {$ref: "#/components/schemas/Condition"}}
            canary: {$ref: "#/components/schemas/CanaryStatus"}

    CanaryRules:
      type: object
      additionalProperties: false
      description: If present, even empty, each new revision gets its calls in steps.
      properties:
        steps: {type: array, items: {type: integer, minimum: 1, maximum: 100}, default: [10, 25, 50]}
        interval: {$ref: "#/components/schemas/Duration", default: 1m}
        minCalls: {type: integer, minimum: 1, maximum: 1000000000, default: 20}
        maxErrors: {type: [number, string], default: 5, examples: [0.5, 1%]}
        maxSlowdown: {type: [number, string], default: 2, examples: [1.5, 3x]}
        maxLatency: {$ref: "#/components/schemas/Duration"}
        deadline: {$ref: "#/components/schemas/Duration"}

    CanaryStatus:
      type: object
      additionalProperties: false
      required: [revision, phase, weight, reason, message]
      properties:
        revision: {type: integer}
        phase: {type: string, enum: [Pending, Running, Promoted, RolledBack]}
        weight: {type: integer, minimum: 0, maximum: 100}
        reason: {type: string}
        message: {type: string}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}

    Source:
      type: object
      additionalProperties: false
      minProperties: 1
      description: Exactly one of digest, inline, path, parts and image. The rest go with image.
      properties:
        image: {type: string, examples: ["registry.example.com/shop/bill:1.2"]}
        port: {type: integer, default: 8080, description: "Up to 65535, but not 8471 to 8473."}
        command: {$ref: "#/components/schemas/Texts"}
        args: {$ref: "#/components/schemas/Texts"}
        digest: {$ref: "#/components/schemas/Digest"}
        inline: {type: string, writeOnly: true, description: One file's text; stored as a digest.}
        path: {type: string, writeOnly: true, description: "For `kaon apply`; the API refuses it."}
        parts:
          type: array
          writeOnly: true
          description: For `kaon apply`; the API refuses it.
          items:
            type: object
            additionalProperties: false
            required: [name]
            properties:
              name: {type: string}
              path: {type: string}
              inline: {type: string}
              base64: {type: string}
              url: {type: string}
              checksum: {$ref: "#/components/schemas/Digest"}
              unpack: {type: boolean, default: false}

    BuildOptions:
      type: object
      additionalProperties: false
      properties:
        skip: {type: boolean, default: false}
        env: {$ref: "#/components/schemas/TextMap"}
        secrets: {$ref: "#/components/schemas/Names"}
        timeout: {$ref: "#/components/schemas/Duration", default: 15m}
        memory: {$ref: "#/components/schemas/Size", default: 2Gi}
        cacheKey: {type: string, description: Changing it installs the dependencies afresh.}

    Scale:
      type: object
      additionalProperties: false
      properties:
        min: {type: integer, minimum: 0, maximum: 10000, default: 0}
        max: {type: integer, minimum: 1, maximum: 10000, default: 20}
        concurrency: {type: integer, minimum: 1, maximum: 1000}
        idle: {$ref: "#/components/schemas/Duration", default: 5m}
        queue: {type: integer, minimum: 0, maximum: 1000000, default: 1000}
        metric: {type: string, enum: [concurrency, rps, backlog, latency], default: concurrency}
        target: {type: [number, string], description: "A number, but a duration for latency."}

    Condition:
      type: object
      additionalProperties: false
      required: [type, status]
      properties:
        type: {type: string, examples: [Ready]}
        status: {type: string, enum: ["True", "False"]}
        reason: {type: string, examples: [Loaded, LoadFailed, BuildFailed]}
        message: {type: string}
        lastTransitionTime: {$ref: "#/components/schemas/Time"}

    Revision:
      type: object
      readOnly: true
      additionalProperties: false
      required: [kind, metadata, spec, status]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Revision}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          additionalProperties: false
          required: [function, functionUid, number, runtime, source]
          properties:
            runtime: *runtime
            source: *source
            handler: *handler
            style: *style
            env: *env
            secrets: *secrets
            configs: *configs
            links: *links
            timeout: *timeout
            loadTimeout: *loadTimeout
            memory: *memory
            cpu: *cpu
            processes: *processes
            network: *network
            fork: *fork
            build: *build
            function: {$ref: "#/components/schemas/Name"}
            functionUid: {type: string}
            number: {type: integer}
        status:
          type: object
          additionalProperties: false
          properties:
            build: {$ref: "#/components/schemas/Build"}
            restores: {type: integer, description: The revision that a rollback copied to make this one.}
            servedAt: {$ref: "#/components/schemas/Time"}
            loadFailure:
              type: object
              additionalProperties: false
              properties:
                message: {type: string}
                time: {$ref: "#/components/schemas/Time"}
            canary: {$ref: "#/components/schemas/CanaryStatus"}
            signatures:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [key, manifest, signature]
                properties:
                  key: {type: string}
                  manifest: {type: string}
                  signature: {type: string, contentEncoding: base64}

    Build:
      description: Absent if the source is run as it is.
      type: object
      additionalProperties: false
      required: [phase, steps]
      properties:
        phase: {type: string, enum: [Queued, Running, Succeeded, Failed, Cancelled]}
        steps: {type: array, items: {type: string, enum: [libraries, dependencies, compile]}}
        message: {type: string, description: "Why it has failed, or what it is waiting for."}
        attempt: {type: integer}
        startedAt: {$ref: "#/components/schemas/Time"}
        finishedAt: {$ref: "#/components/schemas/Time"}
        from: {type: integer, description: The earlier revision whose build this is.}
        digest: {$ref: "#/components/schemas/Digest", description: Of the compiled code.}
        libraries:
          type: object
          description: Those of the function's style.
          additionalProperties: false
          properties:
            digest: {$ref: "#/components/schemas/Digest"}
            cached: {type: boolean}
        dependencies:
          type: object
          additionalProperties: false
          properties:
            digest: {$ref: "#/components/schemas/Digest"}
            folder: {type: string}
            cached: {type: boolean}
        cache: {type: object, description: "In a cluster, the builder's own records of the layer."}

    Trigger:
      type: object
      additionalProperties: false
      required: [kind, metadata, spec]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Trigger}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          additionalProperties: false
          required: [type]
          description: Has exactly one of `functions`, `selector` and `split`.
          properties:
            type: {$ref: "#/components/schemas/Name", description: A TriggerType. It cannot change.}
            config: {type: object, description: By the keys that its TriggerType lists.}
            functions: {$ref: "#/components/schemas/Texts", description: NAME or NAME@REVISION.}
            selector: {$ref: "#/components/schemas/TextMap"}
            split:
              type: object
              additionalProperties: {type: integer, minimum: 0, maximum: 1000000}
            secret: {$ref: "#/components/schemas/Name"}
            paused: {type: boolean, default: false}
            delivery: {$ref: "#/components/schemas/Delivery"}
        status: {$ref: "#/components/schemas/TriggerStatus"}

    Guarantee: {type: string, enum: [at-least-once, at-most-once]}

    Delivery:
      type: object
      additionalProperties: false
      properties:
        guarantee: {$ref: "#/components/schemas/Guarantee"}
        retries: {type: integer, minimum: 0, maximum: 1000000, default: 3}
        backoff: {$ref: "#/components/schemas/Duration", default: 1s}
        maxBackoff: {$ref: "#/components/schemas/Duration", default: 5m}
        concurrency: {type: integer, minimum: 1, maximum: 10000, default: 64}
        batch:
          type: object
          additionalProperties: false
          properties:
            size: {type: integer, minimum: 1, maximum: 10000}
            wait: {$ref: "#/components/schemas/Duration", default: 100ms}
        replyTopic: {type: string}
        deadLetterTopic: {type: string}
        deadLetterFormat:
          type: object
          additionalProperties: false
          required: [body]
          properties:
            body: {type: string}
            headers: {$ref: "#/components/schemas/TextMap"}
        request:
          type: object
          additionalProperties: false
          properties:
            method: {type: string}
            path: {type: string}
            headers: {$ref: "#/components/schemas/TextMap"}
            objectHeaders: {$ref: "#/components/schemas/TextMap"}
        successStatuses: {type: array, items: {type: integer, minimum: 200, maximum: 299}}

    TriggerStatus:
      type: object
      properties:
        lanes: {$ref: "#/components/schemas/TextMap"}
        since: {$ref: "#/components/schemas/Time"}
        observedGeneration: {type: integer}
        connection:
          type: object
          properties:
            state: {type: string, enum: [connected, connecting, disconnected, paused]}
            message: {type: string}
        nextRuns: {type: array, items: {$ref: "#/components/schemas/Time"}}
        position: {$ref: "#/components/schemas/TextMap"}
        ingress:
          type: object
          properties:
            name: {type: string}
            address: {type: string}
            origin: {type: string}
            error: {type: string}
            observedGeneration: {type: integer}
        lag: {type: integer}
        functions:
          type: object
          additionalProperties:
            type: object
            properties: {lag: {type: integer}, waiting: {type: string}}
        lastError:
          type: object
          properties:
            time: {$ref: "#/components/schemas/Time"}
            function: {type: string}
            message: {type: string}

    TriggerType:
      description: Kept in the namespace `default`, and the same from every other.
      type: object
      additionalProperties: false
      required: [kind, metadata, spec]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: TriggerType}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          additionalProperties: false
          properties:
            summary: {type: string}
            example: {type: string}
            config: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/ConfigKey"}}
            secretKeys:
              type: array
              maxItems: 64
              items:
                type: object
                additionalProperties: false
                required: [name]
                properties: {name: {type: string}, help: {type: string}}
            guarantees: {type: array, items: {$ref: "#/components/schemas/Guarantee"}}
            ownTopics: {type: boolean, default: false}
            rules: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/ConfigRule"}}
        status:
          type: object
          additionalProperties: false
          properties:
            installed: {type: boolean}

    ConfigKey:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        type:
          type: string
          enum: [text, multiline, integer, boolean, duration, list, map, schedule, timezone, topic]
          default: text
        required: {type: boolean, default: false}
        default: {}
        choices: {$ref: "#/components/schemas/Texts"}
        min: {type: [integer, string]}
        max: {type: [integer, string]}
        pattern: {type: string}
        patternHelp: {type: string}
        receives: {type: boolean}
        help: {type: string}

    ConfigRule:
      type: object
      additionalProperties: false
      required: [reason]
      properties:
        when: {$ref: "#/components/schemas/TextMap"}
        guarantees: {type: array, items: {$ref: "#/components/schemas/Guarantee"}}
        requires: {$ref: "#/components/schemas/Texts"}
        refuse: {type: boolean}
        reason: {type: string}

    Runtime:
      type: object
      additionalProperties: false
      required: [kind, metadata, spec]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Runtime}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          additionalProperties: false
          description: Needs `run`, unless `images` is true.
          properties:
            images: {type: boolean, default: false, description: It runs ready-made images.}
            extensions: {$ref: "#/components/schemas/Texts"}
            markers: {$ref: "#/components/schemas/Texts"}
            handler: {type: string}
            styles: {$ref: "#/components/schemas/Names"}
            concurrency: {type: integer, minimum: 1, maximum: 1000}
            styleConcurrency: {type: object, additionalProperties: {type: integer}}
            byStyle:
              type: object
              description: What differs for the functions of one style.
              additionalProperties: {type: object}
            pool:
              type: object
              additionalProperties: false
              properties:
                min: {type: integer, minimum: 0, maximum: 1000}
                max: {type: integer, minimum: 0, maximum: 1000}
            run:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: {$ref: "#/components/schemas/Texts"}
                locate: {$ref: "#/components/schemas/Texts"}
                package: {type: string}
                files: {type: string}
                scripts: {$ref: "#/components/schemas/TextMap"}
                paths: {$ref: "#/components/schemas/Texts"}
                env: {$ref: "#/components/schemas/TextMap"}
                forks: {type: boolean}
                ownNetwork: {$ref: "#/components/schemas/Names"}
                sidecar:
                  description: An image that runs beside the runtime, in a cluster.
                  type: object
                  additionalProperties: false
                  required: [image]
                  properties:
                    image: {type: string}
                    command: {$ref: "#/components/schemas/Texts"}
                    args: {$ref: "#/components/schemas/Texts"}
                    env: {$ref: "#/components/schemas/TextMap"}
                    folder: {type: string}
                    hosts: {$ref: "#/components/schemas/Texts"}
                image: {type: string}
            build: {$ref: "#/components/schemas/BuildRules"}
            pod:
              description: For its pods in a cluster. Each field is as Kubernetes has it.
              type: object
              additionalProperties: false
              properties:
                labels: {$ref: "#/components/schemas/TextMap"}
                annotations: {$ref: "#/components/schemas/TextMap"}
                resources: {}
                nodeSelector: {$ref: "#/components/schemas/TextMap"}
                tolerations: {}
                affinity: {}
                topologySpreadConstraints: {}
                volumes: {}
                volumeMounts: {}
                runtimeClassName: {type: string}
                priorityClassName: {type: string}
                imagePullPolicy: {type: string, enum: [Always, IfNotPresent, Never]}
                imagePullSecrets: {}
        status: {$ref: "#/components/schemas/NoStatus"}

    BuildRules:
      type: object
      additionalProperties: false
      properties:
        image: {type: string}
        ignore: {type: object, additionalProperties: {$ref: "#/components/schemas/Texts"}}
        tools:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [program]
            properties:
              program: {type: string}
              package: {type: string}
              when: {$ref: "#/components/schemas/Texts"}
              optional: {type: boolean}
              locate: {$ref: "#/components/schemas/Texts"}
              paths: {$ref: "#/components/schemas/Texts"}
        inherit:
          type: object
          additionalProperties: false
          properties:
            variables: {$ref: "#/components/schemas/Texts"}
            files: {$ref: "#/components/schemas/Texts"}
        dependencies:
          type: object
          additionalProperties: false
          required: [folder, command]
          properties:
            when: {$ref: "#/components/schemas/Texts"}
            files: {$ref: "#/components/schemas/Texts"}
            folder: {type: string}
            command: {$ref: "#/components/schemas/Texts"}
        compile:
          type: object
          additionalProperties: false
          required: [command]
          properties:
            when: {$ref: "#/components/schemas/Texts"}
            essential: {type: boolean, description: It runs even with `spec.build.skip`.}
            command: {$ref: "#/components/schemas/Texts"}

    Data:
      type: object
      additionalProperties: false
      properties:
        data: {$ref: "#/components/schemas/TextMap"}
        binaryData: {$ref: "#/components/schemas/TextMap", description: Values in base64.}

    Secret:
      type: object
      additionalProperties: false
      required: [kind, metadata]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Secret}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          $ref: "#/components/schemas/Data"
          description: Comes back empty. Writing it back empty keeps the values.
        status:
          type: object
          readOnly: true
          additionalProperties: false
          properties:
            keys: {$ref: "#/components/schemas/Texts"}

    Config:
      type: object
      additionalProperties: false
      required: [kind, metadata]
      properties:
        apiVersion: {const: kaon/v1}
        kind: {const: Config}
        metadata: {$ref: "#/components/schemas/Metadata"}
        spec: {$ref: "#/components/schemas/Data"}
        status: {$ref: "#/components/schemas/NoStatus"}

    List:
      type: object
      additionalProperties: false
      required: [items, metadata]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Object"}}
        metadata:
          type: object
          additionalProperties: false
          required: [resourceVersion]
          properties:
            resourceVersion: {type: string}
            continue: {type: string, description: Absent on the last page.}

    Event:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, enum: [ADDED, MODIFIED, DELETED, BOOKMARK]}
        object: {$ref: "#/components/schemas/Object"}
        resourceVersion: {type: string, description: In a bookmark.}
        sync: {type: integer, description: In a bookmark that a member is to confirm.}

    Bundle:
      type: object
      additionalProperties: false
      required: [digest, size]
      properties:
        digest: {$ref: "#/components/schemas/Digest"}
        size: {type: integer}

    LogLine:
      type: object
      additionalProperties: false
      required: [time, stream, text]
      properties:
        function: {type: string, writeOnly: true}
        build: {type: boolean, writeOnly: true}
        position: {type: integer, readOnly: true, description: Rises from line to line.}
        time: {$ref: "#/components/schemas/Time"}
        revision: {type: integer}
        instance: {type: string}
        stream: {type: string, enum: [stdout, stderr, platform]}
        request: {type: string}
        text: {type: string}

    Server:
      type: object
      additionalProperties: false
      required: [version, listen, limits]
      properties:
        version: {type: string}
        listen: {type: string}
        scheme: {enum: [http, https], description: What is spoken at `listen`.}
        api:
          type: object
          additionalProperties: false
          description: Where the API and the console are. Absent in a cluster, or if that is a Unix socket.
          properties:
            listen: {type: string}
            scheme: {enum: [http, https]}
        cluster: {const: true, description: "Absent on one machine, as are the next three."}
        controller: {type: string, description: The pod that answered.}
        leader: {type: string, description: "The leading controller, if one is known."}
        storeTrouble: {type: string, description: "Why the store does not answer, while it does not."}
        limits:
          type: object
          additionalProperties: false
          properties:
            maxBody: {type: integer}
            maxBundle: {type: integer}
            maxBundleFiles: {type: integer}

    Audit:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            description: docs/access.md explains the fields.
            additionalProperties: false
            required: [time]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              token: {type: string}
              role: {type: string}
              scope: {type: string}
              peer: {type: string}
              method: {type: string}
              path: {type: string}
              query: {type: string}
              status: {type: integer}
              namespace: {type: string}
              name: {type: string}
              change: {type: string}
              fields: {type: string}
              omitted: {type: integer}
    TokenOrder:
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name:
          anyOf: [$ref: "#/components/schemas/Name", {type: [integer, boolean], description: Taken as its text.}]
        role: {type: string, enum: [view, invoke, deploy, admin]}
        expiresIn:
          anyOf: [$ref: "#/components/schemas/Duration", const: never, type: "null"]
          default: 90d
    Token:
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name: {type: string}
        role: {type: string}
        namespace: {type: string, description: Absent if it is for all.}
        expires: {$ref: "#/components/schemas/Time"}
        expired: {type: boolean}
        created: {$ref: "#/components/schemas/Time"}
        createdBy: {type: string}
        token: {type: string}
    Tokens:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
    Lease:
      type: object
      additionalProperties: false
      required: [holder, fence]
      properties:
        holder: {type: string}
        address: {type: string}
        fence: {type: integer, description: Higher for each new holder.}

    Keys:
      type: object
      additionalProperties: false
      required: [items, secrets]
      properties:
        rewritten: {type: integer, description: How many objects a rotation changed.}
        secrets:
          type: array
          description: The keys that open secrets. The first encrypts them.
          items: {type: object, additionalProperties: false, required: [id], properties: {id: {type: string}}}
        items:
          type: array
          description: The keys whose signatures are trusted. The first signs.
          items:
            type: object
            additionalProperties: false
            required: [id, publicKey]
            properties:
              id: {type: string}
              publicKey: {type: string, contentEncoding: base64}

    Activity:
      description: Its histories are oldest first.
      type: object
      additionalProperties: false
      properties:
        waiting: {type: integer}
        active: {type: integer}
        replacing: {type: boolean, description: A changed secret or config is not yet served.}
        replaceError:
          type: string
          description: Present when a changed secret, config or runtime failed to load. It says why.
        canary:
          description: The present step of a canary that is running.
          type: object
          additionalProperties: false
          properties:
            weight: {type: integer}
            elapsedMs: {type: integer}
            new: &canarySide
              type: object
              additionalProperties: false
              properties:
                revision: {type: integer}
                calls: {type: integer}
                errors: {type: integer}
                p90Us: {type: integer}
            old: *canarySide
        problems: {$ref: "#/components/schemas/Texts"}
        notes: {$ref: "#/components/schemas/Texts"}
        instances:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              id: {type: string}
              revision: {type: integer}
              state: {type: string, enum: [starting, serving, draining]}
              start: {type: string}
              slots: {type: integer}
              pid: {type: integer}
              pod: {type: string}
              memoryBytes: {type: integer}
        frozen:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              revision: {type: integer}
              kind: {type: string, enum: [template, instance]}
              pid: {type: integer}
              pod: {type: string}
              memoryBytes: {type: integer}
        decisions:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              time: {$ref: "#/components/schemas/Time"}
              revision: {type: integer, description: Each revision is scaled by itself.}
              from: {type: integer}
              to: {type: integer}
              reason: {type: string}
        starts:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              time: {$ref: "#/components/schemas/Time"}
              kind: {type: string}
              revision: {type: integer}
              template: {type: boolean, description: It loaded a template to fork from.}
              totalUs: {type: integer}
              phases:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  properties: {name: {type: string}, us: {type: integer}}
        failures:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              time: {$ref: "#/components/schemas/Time"}
              message: {type: string}

    UsageTotal:
      type: object
      additionalProperties: false
      required: [calls, errors, p50Ms, p95Ms, p99Ms]
      properties:
        calls: {type: integer}
        errors: {type: integer, description: Calls with a status of 5xx.}
        p50Ms: {type: [number, "null"], description: Null if no call was timed.}
        p95Ms: {type: [number, "null"]}
        p99Ms: {type: [number, "null"]}

    Usage:
      description: Each array has a value for each step, oldest first.
      type: object
      additionalProperties: false
      required: [range, start, time, stepSeconds, total, calls, errors, p50Ms, p95Ms, p99Ms,
                 instances, starts]
      properties:
        range: {type: string, enum: [1h, 24h]}
        start: {$ref: "#/components/schemas/Time", description: When the first step began.}
        time: {$ref: "#/components/schemas/Time", description: "Now, which is in the last step."}
        stepSeconds: {type: integer}
        total: {$ref: "#/components/schemas/UsageTotal"}
        calls: &counts {type: array, items: {type: integer}}
        errors: *counts
        p50Ms: &latencies {type: array, items: {type: [number, "null"]}}
        p95Ms: *latencies
        p99Ms: *latencies
        instances: {type: array, items: {type: integer}, description: The most at once.}
        starts:
          type: object
          additionalProperties: false
          properties: {pool: *counts, fresh: *counts, fork: *counts, thaw: *counts}

    RecentUsage:
      description: The total is of the last hour, and so are the arrays, in 20 steps.
      type: object
      additionalProperties: false
      required: [namespace, name, callsPerSecond, errorsPerSecond, instances, total, calls, errors]
      properties:
        namespace: {type: string}
        name: {type: string}
        callsPerSecond: {type: number, description: Over the last 30 to 60 seconds.}
        errorsPerSecond: {type: number}
        instances: {type: integer, description: Now.}
        total: {$ref: "#/components/schemas/UsageTotal"}
        calls: *counts
        errors: *counts

    Metrics:
      type: object
      additionalProperties: false
      required: [time, complete, bounds, items]
      properties:
        time: {type: string, format: date-time}
        complete: {type: boolean, description: False if a process did not give its figures.}
        bounds:
          type: array
          items: {type: number}
          description: The most seconds that each bucket of a histogram takes, but for the last.
        items:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, labels]
            properties:
              name: {type: string}
              labels: {type: object, additionalProperties: {type: string}}
              value: {type: number, description: Of a counter or a gauge.}
              sum: {type: number, description: "Of a histogram, in seconds."}
              buckets:
                type: array
                items: {type: integer}
                description: Of a histogram. Unlike Prometheus's, each counts only its own range.
    Node:
      type: object
      additionalProperties: false
      properties:
        isolation: {type: string, enum: [namespaces, none, pods]}
        cgroups: {type: string, enum: [v1, v2, none, kubernetes]}
        problems: {$ref: "#/components/schemas/Texts"}
        notices: {$ref: "#/components/schemas/Texts"}
        memory:
          type: object
          additionalProperties: false
          properties:
            budgetBytes: {type: integer}
            usedBytes: {type: integer}
        pools:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              runtime: {type: string}
              network: {type: string}
              links: {$ref: "#/components/schemas/TextMap"}
              ready: {type: integer}
              target: {type: integer}
        functions:
          description: By uid, and only those with something to show.
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              instances: {type: integer}
              frozen: {type: integer}
              waiting: {type: integer}
              active: {type: integer}
              problem: {type: string}
    QueuedEvent:
      description: Bytes that are not UTF-8 are in keyBase64 and bodyBase64.
      type: object
      additionalProperties: false
      properties:
        id: {type: string}
        topic: {type: string}
        key: {type: string}
        keyBase64: {type: string}
        method: {type: string}
        path: {type: string}
        headers: {type: array, items: {type: array, items: {type: string}, minItems: 2, maxItems: 2}}
        body: {type: string}
        bodyBase64: {type: string}
    FunctionResponse:
      type: object
      additionalProperties: false
      properties:
        status: {type: integer}
        headers: {type: array, items: {type: array, items: {type: string}, minItems: 2, maxItems: 2}}
        body: {type: string}
        bodyBase64: {type: string}
        truncated: {type: boolean}
    Outcome:
      type: object
      additionalProperties: false
      properties:
        function: {type: string}
        attempts: {type: integer}
        error: {type: string}
        response: {$ref: "#/components/schemas/FunctionResponse"}
    Result:
      type: object
      additionalProperties: false
      required: [id, state]
      properties:
        id: {type: string}
        state: {enum: [pending, succeeded, failed]}
        function: {type: string}
        attempts: {type: integer}
        error: {type: string}
        response: {$ref: "#/components/schemas/FunctionResponse"}
        finishedAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
    Topic:
      type: object
      additionalProperties: false
      required: [name, unclaimed, queued, triggers]
      properties:
        name: {type: string}
        unclaimed: {type: integer}
        queued: {type: integer}
        triggers: {type: array, items: {type: string}}
    Topics:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Topic"}}
    HistoryRecord:
      type: object
      additionalProperties: false
      required: [time, outcome]
      properties:
        time: {type: string, format: date-time}
        outcome: {enum: [succeeded, retrying, dead-lettered, skipped, missed]}
        event: {type: string}
        function: {type: string}
        attempt: {type: integer}
        status: {type: integer}
        durationMs: {type: number}
        request: {type: string}
        message: {type: string}
        count: {type: integer}
    History:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/HistoryRecord"}}
        position: {type: integer, minimum: 0}
    HistoryOrder:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items:
          type: array
          items:
            anyOf:
              - $ref: "#/components/schemas/HistoryRecord"
              - description: A record needs its time and outcome. Any other field that does not fit is left out.
                type: object
                required: [time, outcome]
                properties:
                  time: {$ref: "#/components/schemas/HistoryRecord/properties/time"}
                  outcome: {$ref: "#/components/schemas/HistoryRecord/properties/outcome"}
        position: {type: integer, minimum: 0}
    Appended:
      type: object
      additionalProperties: false
      required: [duplicate]
      properties:
        duplicate: {type: boolean}
    DeadLetter:
      description: A list leaves out event and response.
      type: object
      additionalProperties: false
      required: [id, time, function, attempts, error, eventId, size]
      properties:
        id: {type: string}
        time: {type: string, format: date-time}
        namespace: {type: string, description: Only in the list of all namespaces.}
        trigger: {type: string}
        function: {type: string}
        attempts: {type: integer}
        error: {type: string}
        status: {type: integer}
        eventId: {type: string}
        topic: {type: string}
        size: {type: integer}
        event: {$ref: "#/components/schemas/QueuedEvent"}
        response: {$ref: "#/components/schemas/FunctionResponse"}
    DeadLetters:
      type: object
      additionalProperties: false
      required: [items, metadata]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        metadata: {type: object, properties: {continue: {type: string}}}
    DeadLetterCounts:
      type: object
      additionalProperties: false
      required: [items, metadata]
      properties:
        items:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [namespace, function, count, latest]
            properties:
              namespace: {type: string}
              trigger: {type: string, description: Absent for async calls.}
              function: {type: string, description: Without a revision.}
              count: {type: integer}
              latest: {type: string, format: date-time}
        metadata: {type: object, properties: {truncated: {type: boolean}}}
    QueueLine:
      description: An event with its receipt, or a lag. See docs/trigger-protocol.md.
      type: object
      additionalProperties: false
      required: [namespace]
      properties:
        namespace: {type: string}
        trigger: {type: string}
        uid: {type: string}
        lane: {type: string}
        function: {type: string}
        receipt: {type: string}
        begun: {type: boolean}
        event: {$ref: "#/components/schemas/QueuedEvent"}
        lag: {type: integer}
    QueueItem:
      description: docs/trigger-protocol.md says which fields each op takes.
      type: object
      additionalProperties: false
      required: [op]
      properties:
        op: {enum: [begin, settle, publish, fire, dead, history]}
        receipt: {type: string}
        dead: {type: boolean}
        outcome: {$ref: "#/components/schemas/Outcome"}
        namespace: {type: string}
        topic: {type: string}
        trigger: {type: string}
        lane: {type: string}
        event: {$ref: "#/components/schemas/QueuedEvent"}
        idempotencyKey: {type: string}
        sequel: {type: boolean}
        marks: {type: array, maxItems: 2, items: {type: string, maxLength: 64}}
        records: {type: array, items: {$ref: "#/components/schemas/HistoryRecord"}}
    QueueItems:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/QueueItem"}}
    QueueItemStatus:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: integer}
        detail: {type: string}
    QueueReport:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/QueueItemStatus"}}
