openapi: 3.1.0
info:
  title: trustmon
  version: "1"
  description: >-
    Report calls to services, and ask which services can be trusted. Times are Unix seconds,
    durations are seconds and throughput is kbit/s. A server with no tokens needs none.
servers: [{ url: "http://127.0.0.1:9480" }]
security: [{}, { bearer: [] }, { basic: [] }]

paths:
  /v1/invocations:
    post:
      operationId: reportCalls
      summary: Report calls. The answer comes once they are durable.
      requestBody:
        required: true
        description: It may be compressed, with Content-Encoding gzip.
        content:
          application/json:
            schema:
              oneOf:
                - { $ref: "#/components/schemas/Call" }
                - { type: array, items: { $ref: "#/components/schemas/Call" } }
          application/x-ndjson: { schema: { type: string, description: One call a line. } }
          application/vnd.apache.arrow.stream: {}
      responses:
        "200":
          description: The valid calls are stored. Do not send the rejected ones again unchanged.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        default: &error { $ref: "#/components/responses/Error" }
  /v1/traces:
    post:
      operationId: exportTraces
      summary: Report client spans, as OTLP/HTTP.
      requestBody:
        required: true
        description: An ExportTraceServiceRequest.
        content: &otlp
          application/x-protobuf: {}
          application/json: { schema: { type: object } }
      responses:
        "200": { description: An ExportTraceServiceResponse., content: *otlp }
        default: { description: A google.rpc.Status., content: *otlp }
  /v1/retire:
    post:
      operationId: retireService
      summary: End a service's alerts and stop offering it, until it is called again.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [service], properties: { service: { type: string } } }
      responses:
        "200":
          description: The retirement is stored.
          content:
            application/json: { schema: { type: object, properties: { retired: { type: string } } } }
        default: *error

  /v1/services:
    get:
      operationId: listServices
      summary: The services, by group and rank.
      parameters:
        - { name: group, in: query, schema: { type: string } }
        - { name: service, in: query, schema: { type: string } }
        - { name: user, in: query, schema: { type: string }, description: Rank for this user. }
        - name: method
          in: query
          schema: { enum: [ts, tp, dependency, bayesian, lrmf] }
          description: Rank by this published method's score.
        - { name: history, in: query, schema: { type: boolean, default: false } }
        - &limit { name: limit, in: query, schema: { type: integer, minimum: 0 } }
      responses:
        "200":
          description: The ranking.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: &freshness
                    time:
                      type: [number, "null"]
                      description: The time that the answer describes, that of the latest calls.
                    stale:
                      type: [string, "null"]
                      description: Why the answer may be out of date. Null when it is not.
                  services: { type: array, items: { $ref: "#/components/schemas/Service" } }
        default: *error
    delete:
      operationId: deleteService
      summary: Forget a service, with its scores and its history.
      parameters: [{ name: service, in: query, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The deletion is stored.
          content:
            application/json: { schema: { type: object, properties: { deleted: { type: string } } } }
        default: *error
  /v1/operations:
    get:
      operationId: listOperations
      summary: Each service's calls by operation, with the objective that judges them.
      parameters:
        - { name: service, in: query, schema: { type: string } }
        - { name: group, in: query, schema: { type: string } }
        - *limit
      responses:
        "200":
          description: By group and service, and then the busiest first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  operations: { type: array, items: { $ref: "#/components/schemas/Operation" } }
        default: *error
  /v1/users:
    get:
      operationId: listUsers
      summary: The users, by name.
      parameters: [{ name: user, in: query, schema: { type: string } }, *limit]
      responses:
        "200":
          description: The users.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  users: { type: array, items: { $ref: "#/components/schemas/User" } }
        default: *error
  /v1/callers:
    get:
      operationId: listCallers
      summary: Each user's own view of each service that it calls. Name a service, a user or both.
      parameters:
        - { name: service, in: query, schema: { type: string } }
        - { name: user, in: query, schema: { type: string } }
        - *limit
      responses:
        "200":
          description: The pairs, the lowest trust first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  callers: { type: array, items: { $ref: "#/components/schemas/Caller" } }
        default: *error
  /v1/alerts:
    get:
      operationId: listAlerts
      summary: Firing alerts and then past ones, the latest first.
      parameters:
        - { name: firing, in: query, schema: { type: boolean, default: false } }
        - { name: kind, in: query, schema: { $ref: "#/components/schemas/Kind" } }
        - { name: subject, in: query, schema: { type: string } }
        - *limit
      responses:
        "200":
          description: The alerts.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  alerts: { type: array, items: { $ref: "#/components/schemas/Alert" } }
        default: *error
  /v1/predict:
    get:
      operationId: predict
      summary: Forecast a user's next call to a service, whether or not they have met.
      parameters:
        - { name: service, in: query, required: true, schema: &names { type: array, items: { type: string } } }
        - name: user
          in: query
          schema: *names
          description: One user, or one for each service. Without it, the user `default`.
      responses:
        "200":
          description: One forecast for each service, in the order asked.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  predictions: { type: array, items: { $ref: "#/components/schemas/Prediction" } }
        default: *error
  /v1/choose:
    get:
      operationId: choose
      summary: The order in which to try a group's services.
      parameters:
        - { name: group, in: query, required: true, schema: { type: string } }
        - { name: user, in: query, schema: { type: string } }
      responses:
        "200":
          description: The choice. It holds no randomness, so it can be cached.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  group: { type: string }
                  user: &text_or_null { type: [string, "null"] }
                  services:
                    type: array
                    description: The best first, then its fallbacks.
                    items:
                      type: object
                      properties:
                        service: { type: string }
                        trust: &share { type: number, minimum: 0, maximum: 1 }
                        response_time: &number_or_null { type: [number, "null"] }
                        state: { $ref: "#/components/schemas/State" }
                        retry_after: { <<: *number_or_null, description: The seconds left of a pause that it asked for. }
                  explore:
                    type: array
                    description: The share of calls that should try each of these services first.
                    items: { type: object, properties: { service: { type: string }, share: *share } }
                  all_bad: { type: boolean }
        default: *error
  /v1/weights:
    get:
      operationId: weights
      summary: The weights by which a proxy should spread calls over a group's services.
      parameters:
        - { name: group, in: query, required: true, schema: { type: string } }
        - { name: user, in: query, schema: { type: string } }
      responses:
        "200":
          description: The weights. Apply none while `stale` is set.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  weights:
                    type: object
                    description: By service. Empty if the group is not being called.
                    additionalProperties: { type: integer, minimum: 1, maximum: 100 }
        default: *error
  /v1/explain:
    get:
      operationId: explain
      summary: What goes with a service's bad calls, and its trust under some conditions.
      parameters:
        - { name: service, in: query, required: true, schema: { type: string } }
        - { name: user, in: query, schema: { type: string } }
        - { name: given, in: query, schema: *names, example: [region=eu] }
        - { name: prefer, in: query, schema: *names, example: [response_time=2] }
        - { name: from, in: query, schema: { type: string }, description: As for the report. }
        - { name: to, in: query, schema: { type: string } }
        - { name: tz, in: query, schema: { type: string } }
      responses:
        "200":
          description: The explanation, from a sample of recent calls.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  service: { type: string }
                  user: *text_or_null
                  basis: { enum: [service, pair], description: Whose calls it rests on. }
                  calls: { type: integer }
                  bad_calls: { type: integer }
                  since: { type: number }
                  until: { type: number }
                  incident: { <<: *text_or_null, description: The kind of the alert whose calls it describes. }
                  too_few: { type: boolean, description: Whether too few calls are sampled to find anything. }
                  summary: { type: string }
                  variables: *names
                  findings: { type: array, items: { $ref: "#/components/schemas/Finding" } }
                  operations:
                    type: array
                    description: The sampled calls by operation, those with most bad calls first.
                    items:
                      type: object
                      properties:
                        operation: *text_or_null
                        calls: { type: integer }
                        bad_calls: { type: integer }
                        failed_calls: { type: integer }
                        response_time: { <<: *number_or_null, description: The median of its successes. }
                        objective: { type: number, description: The median of its calls' own. }
                        first_token: { <<: *number_or_null, description: The median for a language model. }
                        first_token_objective: *number_or_null
                  given: { type: object, additionalProperties: { type: string } }
                  matching_calls: { type: integer }
                  trust: &numbers { type: object, additionalProperties: *number_or_null }
                  estimates: *numbers
                  preferences: *numbers
                  preferred_trust: *number_or_null
                  levels: { type: object, additionalProperties: *numbers }
                  edges: { type: object, additionalProperties: { type: array, items: *names } }
        default: *error

  /v1/history:
    get:
      operationId: serviceHistory
      summary: A service's counts and percentiles over time.
      parameters:
        - { name: service, in: query, required: true, schema: { type: string } }
        - &from
          name: from
          in: query
          schema: { type: string }
          description: Unix seconds, a date, or such as `7d` or `yesterday`. Unset, the first call.
        - &to { name: to, in: query, schema: { type: string }, description: The same. It is excluded. }
        - &tz { name: tz, in: query, schema: { type: string, default: UTC }, description: The zone of dates. }
        - name: step
          in: query
          schema: { type: string }
          description: Seconds, or such as `1h`. It is rounded up to what is kept. Unset, the finest.
      responses:
        "200":
          description: A point for each step that had calls, oldest first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  service: { type: string }
                  points: &points { type: array, items: { $ref: "#/components/schemas/Point" } }
        default: *error
  /v1/report:
    get:
      operationId: periodReport
      summary: How each service did over a period.
      parameters:
        - *from
        - *to
        - *tz
        - { name: group, in: query, schema: { type: string } }
        - { name: service, in: query, schema: *names, description: "Names, or patterns with `*`." }
        - { name: format, in: query, schema: { enum: [json, csv, html], default: json } }
        - { name: charts, in: query, schema: { type: boolean, default: false } }
      responses:
        "200":
          description: The services that had calls, the least available first.
          content:
            text/csv: {}
            text/html: {}
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  from: { type: number, description: "As widened to whole minutes, hours or days." }
                  to: { type: number }
                  recorded:
                    type: [object, "null"]
                    description: The part of the period between these services' first and last calls.
                    properties: { from: { type: number }, to: { type: number } }
                  services: { type: array, items: { $ref: "#/components/schemas/Period" } }
                  incidents: { type: array, items: { $ref: "#/components/schemas/Incident" } }
                  unserved:
                    type: array
                    description: The calls that found no service available.
                    items: { type: object, properties: { group: { type: string }, calls: { type: number } } }
                  charts:
                    type: array
                    description: With `charts`, the history of the 30 services that did worst.
                    items: { type: object, properties: { service: { type: string }, points: *points } }
        default: *error
  /v1/silences:
    get:
      operationId: listSilences
      summary: The current and the planned silences, by their start.
      responses:
        "200":
          description: The silences.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  silences: { type: array, items: { $ref: "#/components/schemas/Silence" } }
        default: *error
    post:
      operationId: addSilence
      summary: Page no one for one service, group or user, for at most 366 days.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              allOf:
                - oneOf: [{ required: [service] }, { required: [group] }, { required: [user] }]
                - oneOf: [{ required: [end] }, { required: [duration] }]
              properties:
                service: { type: string }
                group: { type: string }
                user: { type: string }
                start: { type: [number, string], description: Unix seconds or RFC 3339. Now by default. }
                end: { type: [number, string], description: Unix seconds or RFC 3339. }
                duration: { type: [number, string], description: "Seconds, or such as 30m, 2h or 1d12h." }
                comment: { type: string, description: "At most 1,000 bytes." }
      responses:
        "200":
          description: The silence is stored. There is a warning if no call has named its subject.
          content:
            application/json:
              schema:
                type: object
                properties:
                  silence: { $ref: "#/components/schemas/Silence" }
                  warnings: { type: array, items: { type: string } }
        default: *error
    delete:
      operationId: removeSilence
      summary: End a silence now, or cancel a planned one. It needs the report token, as a POST does.
      parameters: [{ name: id, in: query, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The removal is stored.
          content:
            application/json: { schema: { type: object, properties: { removed: { type: string } } } }
        default: *error
  /v1/status:
    get:
      operationId: status
      summary: The durable totals, and the health of the pipeline.
      responses:
        "200":
          description: The status.
          content:
            application/json:
              schema:
                type: object
                properties:
                  <<: *freshness
                  accepted: { type: integer }
                  rejected: { type: integer }
                  rejected_by_reason: &counts { type: object, additionalProperties: { type: integer } }
                  duplicates: { type: integer }
                  late: { type: integer }
                  clock_offsets:
                    type: object
                    description: >-
                      The seconds by which each reporter's clock is off, negative if it is behind.
                      Up to 100 users that have reported in the last hour, the furthest off first.
                    additionalProperties: { type: number }
                  tracked: *counts
                  evicted: *counts
                  last_call: { <<: *number_or_null, description: By the wall clock. }
                  ready: { type: boolean }
                  problems: *names
                  lag: { type: integer, description: Input that waits to be learned. }
                  missing: { type: integer, description: Kafka records lost to retention. }
                  shards: { type: integer }
                  state_bytes: { type: integer }
                  version: { type: string }
        default: *error
  /metrics:
    get:
      operationId: metrics
      summary: The scores and the pipeline, for Prometheus.
      responses:
        "200": { description: The text exposition format., content: { text/plain: {} } }
        default: *error
  /healthz:
    get:
      operationId: alive
      summary: Whether the process answers.
      security: []
      responses:
        "200":
          description: It does.
          content: { application/json: { schema: { type: object, properties: { alive: { const: true } } } } }
        default: *error
  /readyz:
    get:
      operationId: ready
      summary: Whether the disk, or Kafka and Redis, can be used. If not, the status is 503.
      security: []
      responses:
        "200":
          description: They can.
          content: { application/json: { schema: { type: object, properties: { ready: { const: true } } } } }
        default: *error
  /openapi.yaml:
    get:
      operationId: describe
      summary: This description.
      responses:
        "200": { description: An OpenAPI document., content: { application/yaml: {} } }
        default: *error

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer, description: A GET needs the read token and a POST a report token. }
    basic: { type: http, scheme: basic, description: The token is the password. }
  responses:
    Error:
      description: A refusal. Send the request again only after 408, 429 or 503.
      headers:
        Retry-After: { schema: { type: integer }, description: "Seconds to wait, with 429 and 503." }
      content:
        application/json:
          schema: { type: object, required: [error], properties: { error: { type: string } } }
  schemas:
    Call:
      type: object
      required: [service]
      additionalProperties: true
      properties:
        service: { type: string }
        user: { type: string, default: default }
        time: { type: [number, string], description: "When it ended: Unix seconds or RFC 3339." }
        response_time: { type: number, minimum: 0, description: Required unless the call failed. }
        ok: { type: boolean }
        status: { type: integer, description: "HTTP's, or 0. It settles `ok` where that is absent." }
        throughput: { type: number, minimum: 0 }
        bytes: { type: number, minimum: 0 }
        group: { type: string }
        latitude: { type: number }
        longitude: { type: number }
        context: { type: object, additionalProperties: { type: [string, number, boolean] } }
        weight: { type: number, description: How many calls this sampled one stands for. }
        id: { type: string, description: Makes a repeat count once. }
        operation: { type: string, description: "What was asked: a route template, an RPC method." }
        output_tokens: { type: number, minimum: 0, description: The size of a model's answer. }
        first_token: { type: number, minimum: 0, description: The seconds to the answer's start. }
        retry_after: { type: number, minimum: 0, description: The seconds that the service asked the caller to stay away. }
        error: { description: "An error's message, name or code, which fails a call with no `ok`." }
        cancelled: { type: boolean, description: The caller gave up after `response_time`. }
        caller_error: { type: boolean, description: "The caller's own mistake, whatever the status." }
        untimed: { type: boolean, description: A connection or a stream. Its duration is not judged. }
        no_upstream: { type: boolean, description: Its group had no service left. It needs no `service`. }
    Silence:
      type: object
      properties:
        id: { type: string }
        scope: { enum: [service, group, user] }
        name: { type: string }
        start: { type: number }
        end: { type: number }
        comment: { type: string }
        created: { type: number }
    Receipt:
      type: object
      properties:
        accepted: { type: integer }
        duplicates: { type: integer, description: "A cluster finds them later, and says 0 here." }
        late:
          type: [integer, "null"]
          description: >-
            The accepted calls that count only in totals, and raise no alerts. It is null in a
            cluster, and may be for a small JSON request that was learned with others' calls.
        rejected: { type: integer }
        rejections:
          type: array
          maxItems: 100
          items:
            type: object
            properties:
              row: { type: integer, description: From 0. }
              reason: { type: string }
              message: { type: string }
              place: { type: string }
        warnings: *names
    State:
      enum: [healthy, degraded, unknown, silent, down, refusing, retired]
      description: What is known to work ranks before the unknown, and that before what is known not to.
    Service:
      type: object
      required: [service, group, state, trust, low, high, rank, calls]
      properties:
        service: { type: string }
        group: { type: string }
        state: { $ref: "#/components/schemas/State" }
        trust: { <<: *share, description: The chance that the next call is good. }
        low: { <<: *share, description: The lower end of its 90% interval. }
        high: *share
        rank: { type: integer, minimum: 1 }
        cost: { type: number, description: What the rank sorts by; the lowest is first. }
        calls: { type: integer }
        good: { type: integer }
        failures: { type: integer }
        weighted_judged: { type: number, description: "Its good and bad calls so far, by weight." }
        weighted_failures: { type: number }
        weighted_refusals: { type: number }
        weighted_calls: { type: number, description: "All its calls so far, by weight." }
        failure_share: { <<: *number_or_null, description: "`weighted_failures` over `weighted_judged`." }
        window_calls: { type: number, description: "Judged calls in the last 30 days, by weight." }
        window_failures: { type: number }
        availability: { <<: *number_or_null, description: The share of those that did not fail. }
        <<: &budget
          target: *number_or_null
          budget: { <<: *number_or_null, description: The calls that the target lets miss. }
          budget_spent: { <<: *number_or_null, description: Those that did. }
          budget_left: { <<: *number_or_null, description: As a share. Negative once it is overspent. }
        throttled: { type: integer }
        caller_errors: { type: integer }
        cancelled: { type: integer, description: "Its callers gave up. Late ones are failures too." }
        unjudged: { type: integer, description: "Callers' errors, early cancellations and health checks." }
        last_seen: { type: number }
        response_time: { <<: *number_or_null, description: The geometric mean of recent successes. }
        p50: *number_or_null
        p90: *number_or_null
        p99: *number_or_null
        objective: { type: number }
        objective_learned: { type: boolean }
        objective_operation:
          type: [string, "null"]
          description: Its busiest operation, which `objective` is for.
        objective_tokens: { <<: *number_or_null, description: The size of answer that `objective` is for. }
        throughput_objective: *number_or_null
        retired: { type: boolean }
        history: { type: array, items: *share, description: With `history`. }
        history_times: { type: array, items: { type: number } }
        personal_trust: { <<: *share, description: With `user`. }
        personal_response_time: *number_or_null
        personal_throughput: *number_or_null
        refused: { type: boolean, description: It refuses this user's calls. }
        score: { <<: *number_or_null, description: With `method`. Null until it has been scored. }
    Point:
      type: object
      description: Each call counts by its weight.
      properties:
        time: { type: number, description: Its start. }
        step: { type: integer, description: Its length. }
        <<: &figures
          calls: { type: number }
          judged: { type: number, description: The calls that succeeded or failed. }
          good: { type: number }
          failures: { type: number }
          refusals: { type: number, description: "Callers' own errors, which are not judged." }
          availability: { <<: *number_or_null, description: The share of judged calls that did not fail. }
          good_share: *number_or_null
          p50: { <<: *number_or_null, description: "Of successes, within 5%." }
          p90: *number_or_null
          p99: *number_or_null
        worst_time: { <<: *number_or_null, description: Its minute with the most bad calls. }
        worst_good_share: *number_or_null
    Period:
      type: object
      properties:
        service: { type: string }
        group: { type: string }
        start: { type: number }
        end: { type: number }
        <<: [*figures, *budget]
        incidents: { type: integer }
        incident_seconds: { type: number }
        target_of: { enum: [availability, good_share, null] }
        met: { type: [boolean, "null"] }
    Incident:
      type: object
      properties:
        service: { type: string }
        group: { type: string }
        cause: { type: string }
        user: { type: [string, "null"], description: The one caller that was refused or cut off. }
        operation: { type: [string, "null"], description: The one that had nearly all bad calls. }
        onset: { type: number }
        ended: { <<: *number_or_null, description: Its last bad call. Null while it goes on. }
        seconds: { type: number, description: Those within the period. }
        lost_calls: { type: integer, description: "In all of it, beyond the usual bad calls." }
        silenced: { type: boolean }
    Operation:
      type: object
      description: One operation at one service. Each call counts by its weight. Calls that name none have no row, except a language model's.
      properties:
        service: { type: string }
        group: { type: string }
        operation: { <<: *text_or_null, description: Null for a language model's calls that name none. }
        calls: { type: integer }
        good: { type: integer }
        failures: { type: integer }
        unjudged: { type: integer }
        recent_good_share: { <<: *number_or_null, description: Of about the last 100 judged calls. }
        usual_p50: { <<: *number_or_null, description: "Of its successes, outside trouble. Rounded up by at most a third." }
        usual_p90: *number_or_null
        usual_p99: { <<: *number_or_null, description: The tail that an objective is learned from. }
        usual_first_token_p99: *number_or_null
        usual_tokens: { <<: *number_or_null, description: The typical size of an answer in its group. }
        objective: { type: number }
        objective_learned: { type: boolean }
        objective_tokens: { <<: *number_or_null, description: The size of answer that `objective` is for. }
        first_token_objective: *number_or_null
        last_seen: { type: number }
    User:
      type: object
      properties:
        user: { type: string }
        reputation: *share
        calls: { type: integer }
        good: { type: integer }
        weighted_judged: { type: number, description: "Its good and bad calls so far, by weight." }
        good_share: { <<: *number_or_null, description: Of those. }
        last_seen: { type: number }
        clock_offset:
          <<: *number_or_null
          description: The seconds by which its clock is steadily off, negative if behind. Else null.
        latitude: *number_or_null
        longitude: *number_or_null
    Caller:
      type: object
      properties:
        <<: &forecast
          user: { type: string }
          service: { type: string }
          trust: *share
          response_time: *number_or_null
          throughput: *number_or_null
        shared_trust: *share
        reputation: *share
        dissenting: { type: boolean }
        degraded: { type: boolean }
        refused: { type: boolean }
        last_seen: { type: number }
        calls: { type: integer }
    Prediction:
      type: object
      properties:
        <<: *forecast
        known: { type: boolean, description: "If false, the service is new and this is a prior." }
    Kind:
      type: string
      description: Later releases may add kinds.
      examples:
        [TrustDrop, CallsFailing, LatencyShift, ServiceSilent, GroupFailing, CallerDegraded, ReputationDrop, CallerSilent, StreamStopped]
    Alert:
      type: object
      description: While it fires, its cause, its figures and its alternative are kept current.
      properties:
        id: { type: string }
        kind: { $ref: "#/components/schemas/Kind" }
        subject: { type: string, description: "A service, a group, a user or `stream`, as the kind says." }
        group: *text_or_null
        severity: { enum: [critical, warning], description: A warning until it is paged. }
        onset: { type: number, description: When the trouble began. }
        started: { type: number, description: When it was detected. }
        confirmed: { <<: *number_or_null, description: When it had lasted long enough to notify. }
        paged: { <<: *number_or_null, description: When it became critical. }
        recovering: { type: boolean, description: The trouble seems over; the alert waits to be sure. }
        silenced: { type: boolean }
        trouble_ended: { <<: *number_or_null, description: Null while the trouble goes on. }
        duration: { <<: *number_or_null, description: From `onset` to `trouble_ended`. }
        ended: { <<: *number_or_null, description: Null while it fires. }
        resolution:
          enum: [recovered, accepted, reconfigured, retired, evicted, gone, reattributed, null]
        cause: { type: string, examples: [failures, slowness, refusals, path, silence, no_upstream] }
        measure: { <<: *text_or_null, description: What `before` and `after` measure. }
        before: { <<: *number_or_null, description: Null if there was no earlier level. }
        after: *number_or_null
        calls: { type: integer }
        lost_calls: { type: integer, description: The bad calls beyond the usual number. }
        callers: { type: integer, description: How many users are hit. It is 0 with cause `no_upstream`. }
        affected: { <<: *text_or_null, description: "Their names, with commas, if there are at most three." }
        services: { type: integer, description: How many are involved. It is 0 with cause `no_upstream`. }
        user: { <<: *text_or_null, description: The one user that is refused or cut off. }
        status: { type: [integer, "null"], description: The status of the refusals. }
        operation: { <<: *text_or_null, description: The one that nearly all of the bad calls belong to. }
        alternative: { <<: *text_or_null, description: The best usable other service of the group. }
        alternative_trust: *number_or_null
        alternative_state:
          description: With `unknown` or `silent`, the alternative is untested.
          oneOf: [{ $ref: "#/components/schemas/State" }, { type: "null" }]
        summary: { type: string }
    Finding:
      type: object
      properties:
        where: { type: object, additionalProperties: *names }
        text: { type: string }
        calls: { type: integer }
        bad_calls: { type: integer }
        failed_calls: { type: integer }
        bad_share: *share
        bad_share_elsewhere: *share
        p_value: { type: number }
        networks: *names
