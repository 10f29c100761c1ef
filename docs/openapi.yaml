openapi: 3.1.0
info:
  title: Natron admin API
  version: "1"
  description: >-
    What the natron commands call. A list is JSON Lines, and its schema is that of
    one line. A list that breaks off ends with a line that is an Error.
servers:
  - url: http://127.0.0.1:4590
security:
  - token: []

paths:
  /api/v1/events:
    post:
      operationId: sendEvents
      summary: Store one event, or several in order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Submission"
                - {type: array, items: {$ref: "#/components/schemas/Submission"}}
      responses:
        "202":
          description: The events are on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: listEvents
      summary: List stored events, oldest first
      parameters:
        - {name: tag, in: query, schema: {type: string, default: "*"}, description: A glob.}
        - {name: since, in: query, schema: {type: string}, description: "A time, a date, or a duration back from now, such as 2h."}
        - {name: until, in: query, schema: {type: string}, description: "As since, and itself left out."}
        - {name: minion, in: query, schema: {type: string}, description: "A minion's id, which is compared with the event's minion."}
        - {name: where, in: query, schema: {type: string}, description: "An expression, as a rule's if. One page takes at most 10 seconds."}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 0}, description: Only the newest so many. 0 is all.}
        - {name: cursor, in: query, schema: {type: string}, description: The Natron-Next of the page before.}
        - {name: follow, in: query, schema: {type: boolean, default: false}, description: Go on with each new event.}
        - {name: unmasked, in: query, schema: {type: boolean, default: false}, description: Show values under keys such as password.}
      responses:
        "200":
          description: The events. The next page has older ones.
          headers:
            Natron-Next: &next {schema: {type: string}, description: "The cursor of the next page, escaped for a URL. It is absent on the last."}
            Natron-Incomplete: &incomplete {schema: {type: string}, description: Why the answer may lack something.}
            Natron-Unknown-Filters: &unknown {schema: {type: string}, description: The parameters that were passed over.}
            Natron-Stopped-At: {schema: {type: string, format: date-time}, description: How far back a search got before its time ran out.}
            Natron-Where-Error: {schema: {type: string}, description: "On how many events the expression failed, and why."}
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Event"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/runs:
    get:
      operationId: listRuns
      summary: List open runs, newest first, and then the others, the last to end first
      parameters:
        - {name: rule, in: query, schema: {type: string}, description: A rule's name.}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/RunStatus"}}
        - {name: event, in: query, schema: {type: string}, description: An event's id.}
        - {name: parent, in: query, schema: {type: string}, description: "A run's id. Its child runs are listed: open ones first, and then from the last."}
        - {name: minion, in: query, schema: {type: string}, description: "A minion's id. Child runs are listed too, and runs that sent it a job."}
        - {name: key, in: query, schema: {type: string}, description: A run's key.}
        - {name: since, in: query, schema: {type: string}, description: "A time, a date, or a duration back from now, such as 2h."}
        - {name: until, in: query, schema: {type: string}, description: "As since, and itself left out."}
        - {name: cursor, in: query, schema: {type: string}, description: The Natron-Next of the page before.}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 0}, description: 0 is all.}
        - {name: results, in: query, schema: {type: boolean, default: true}, description: Fill in the steps' results.}
      responses:
        "200":
          description: The runs.
          headers: {Natron-Next: *next, Natron-Incomplete: *incomplete, Natron-Unknown-Filters: *unknown}
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/runs/wait:
    post:
      operationId: waitForRuns
      summary: Wait until the runs of some events have all ended
      parameters:
        - {name: results, in: query, schema: {type: boolean, default: true}, description: Fill in the steps' results.}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Wait"}}}
      responses:
        "200":
          description: The runs, oldest first.
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/runs/{action}:
    post:
      operationId: changeRuns
      summary: Retry, dismiss or cancel up to 50,000 runs, by their ids or by a filter
      description: >-
        A run that is refused does not stop the others, so read each outcome. After any status but 200, nothing has changed.
        A filter that may miss some runs, while the index is being rebuilt, gets 503 unless it is a dry run.
        A parameter in the URL is refused.
      parameters:
        - {name: action, in: path, required: true, schema: {type: string, enum: [cancel, dismiss, retry]}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BulkRequest"}}}
      responses:
        "200":
          description: What has become of each run.
          content: {application/json: {schema: {$ref: "#/components/schemas/BulkChange"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413":
          description: More than 50,000 runs are named or picked.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/runs/{id}:
    get:
      operationId: showRun
      summary: Show a run, with its events and the runs that it caused
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: summary, in: query, schema: {type: boolean, default: false}, description: "List each step's minions, and leave out large returns and the data of the steps' events."}
        - {name: brief, in: query, schema: {type: boolean, default: false}, description: "Show it as in a list without results, which is cheap enough to poll."}
      responses:
        "200":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/runs/{id}/{action}:
    post:
      operationId: changeRun
      summary: Retry or dismiss a failed run, cancel an open one, or approve or deny one that asks
      description: >-
        An answer that names neither a question nor a step fits only the first question that the run has asked
        since it started or was retried. One that is late or repeated gets 409, which says who has answered.
        One from someone whom the step leaves out gets 403.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: action, in: path, required: true, schema: {type: string, enum: [approve, cancel, deny, dismiss, retry]}}
        - {name: summary, in: query, schema: {type: boolean, default: false}, description: "List each step's minions, and leave out large returns and the data of the steps' events."}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
      responses:
        "200":
          description: The run, just after the change.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "204": {description: "The change was made, and the run could not be read afterwards."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/audit:
    get:
      operationId: listAudit
      summary: List the audit record, newest first
      parameters:
        - {name: since, in: query, schema: {type: string}, description: "A time, a date, or a duration such as 15m that counts back from now."}
        - {name: user, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}}
        - {name: before, in: query, schema: {type: integer}, description: "The cursor of an entry. Only those that follow it in the list are given."}
        - {name: limit, in: query, schema: {type: integer, default: 0}, description: 0 for all.}
      responses:
        "200":
          description: The entries.
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/AuditEntry"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/minions:
    get:
      operationId: listMinions
      summary: List minions in order of id
      parameters:
        - {name: glob, in: query, schema: {type: string, default: "*"}, description: On the minion's id.}
        - {name: state, in: query, schema: {type: string, enum: [up, lost, unknown]}}
        - {name: highstate, in: query, schema: {type: string, enum: [ok, changed, failed, unknown, never]}}
        - {name: key, in: query, schema: {type: string, enum: [accepted, pending, rejected, deleted]}}
        - {name: drifted, in: query, schema: {type: boolean, default: false}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 0}, description: 0 is all.}
        - {name: cursor, in: query, schema: {type: string}, description: The Natron-Next of the page before.}
      responses:
        "200":
          description: The minions.
          headers: {Natron-Next: *next, Natron-Incomplete: *incomplete, Natron-Unknown-Filters: *unknown}
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/FleetMinion"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/minions/{id}:
    get:
      operationId: showMinion
      summary: Show a minion with its grains
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The minion.
          headers: {Natron-Incomplete: *incomplete}
          content: {application/json: {schema: {$ref: "#/components/schemas/FleetMinion"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/minions/{id}/history:
    get:
      operationId: listHistory
      summary: List a minion's events, jobs and runs, newest first
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: since, in: query, schema: {type: string}, description: "A time, a date, or a duration back from now, such as 2h."}
        - {name: until, in: query, schema: {type: string}, description: "As since, and itself left out."}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 0}, description: "0 is the most, which is 10,000."}
        - {name: cursor, in: query, schema: {type: string}, description: The Natron-Next of the page before.}
      responses:
        "200":
          description: The timeline.
          headers: {Natron-Next: *next, Natron-Incomplete: *incomplete, Natron-Unknown-Filters: *unknown}
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Happening"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/fleet:
    get:
      operationId: showFleet
      summary: Count the minions, and what happened on each of the last 30 days
      responses:
        "200":
          description: The counts.
          headers: {Natron-Incomplete: *incomplete}
          content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/fleet/causes:
    get:
      operationId: listCauses
      summary: List failing states by cause, the commonest first
      parameters:
        - {name: glob, in: query, schema: {type: string, default: "*"}, description: On the minion's id.}
      responses:
        "200":
          description: The causes.
          headers: {Natron-Incomplete: *incomplete, Natron-Unknown-Filters: *unknown}
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Failure"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/silences:
    get:
      operationId: listSilences
      summary: List the silences that have yet to end, the first to end first
      responses:
        "200":
          description: The silences.
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Silence"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: addSilence
      summary: Hold back runs until a set time
      description: At least one of rule, key and minion is needed.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Silence"}}}
      responses:
        "201":
          description: The silence, with its id.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Silence"
                  - type: object
                    properties:
                      warning: {type: string, description: "It fits no rule, or the key of no recent run."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/silences/{id}:
    delete:
      operationId: removeSilence
      summary: Lift a silence
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: It is lifted.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/rules:
    get:
      operationId: listRules
      summary: List the rules in use, in file order
      responses:
        "200":
          description: The rules.
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Rule"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/rules/{name}/run:
    post:
      operationId: startRule
      summary: Start one rule by hand
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Start"}}}
      responses:
        "202":
          description: The request is on disk, and will be carried out.
          content: {application/json: {schema: {$ref: "#/components/schemas/Started"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/rules/{name}/plan:
    post:
      operationId: planRule
      summary: Say what starting a rule by hand would do, and start nothing
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Start"}}}
      responses:
        "200":
          description: The steps, filled in and masked.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}

  /api/v1/flows:
    get:
      operationId: listFlows
      summary: List the flows in use, in order of name
      responses:
        "200":
          description: The flows.
          content: {application/jsonl: {schema: {$ref: "#/components/schemas/Flow"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/status:
    get:
      operationId: showStatus
      summary: Report on the service
      responses:
        "200":
          description: How things stand.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/whoami:
    get:
      operationId: whoami
      summary: Say whose the token is
      responses:
        "200":
          description: The caller.
          content: {application/json: {schema: {$ref: "#/components/schemas/Person"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /api/v1/backup:
    get:
      operationId: backup
      summary: Download all that is stored, for natron restore
      responses:
        "200":
          description: The backup. If it broke off, the HTTP trailer Natron-Error says why.
          content: {application/gzip: {}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {}}}
  /readyz:
    get:
      operationId: readiness
      summary: Whether events are accepted, rules run, and a configured master is connected
      security: []
      responses:
        "200": {description: All of that holds., content: {text/plain: {}}}
        "503": {description: The body says what does not., content: {text/plain: {}}}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      security: []
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "A user's token, or the admin token."}

  responses:
    BadRequest:
      description: The request is malformed. Nothing was stored or changed.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized: {description: The token is wrong or missing., content: *error}
    Forbidden: {description: "The caller may not do that. The error names the role that it takes.", content: *error}
    TooManyGuesses:
      description: Too many wrong tokens have come from this address.
      headers: {Retry-After: {schema: {type: integer}}}
      content: *error
    NotFound: {description: "There is no such run, event, minion, rule or action.", content: *error}
    Conflict: {description: "The change does not fit how things stand.", content: *error}
    TooLarge: {description: "An event's data is past 8 MiB, or the body past 9 MiB.", content: *error}
    Internal: {description: "Natron has a fault, or what it has stored is damaged. Asking again will not help.", content: *error}
    Unavailable:
      description: Storage, or the instance in charge, does not answer just now, or storage is full.
      headers: {Retry-After: {schema: {type: integer}}}
      content: *error

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        forbidden: {type: boolean, description: "Set with 403, and in the last line of a list that ends because access has changed."}

    Person:
      type: object
      required: [name, role, groups, verified]
      properties:
        name: {type: string}
        role: {type: string, enum: [viewer, operator, admin]}
        groups: {type: array, items: {type: string}}
        email: {type: string}
        verified: {type: boolean, description: "False for the admin token, whose holder may give any name."}

    Submission:
      type: object
      required: [tag]
      properties:
        tag: {type: string, description: Up to 4 KiB.}
        data: {type: object}
        key: {type: string, description: Events with the same key are stored once within two minutes.}

    Accepted:
      type: object
      properties:
        id: {type: string, description: If one event was sent.}
        ids: {type: array, items: {type: string}, description: If an array was sent.}

    Event:
      type: object
      required: [id, tag, data, time, source, cause]
      properties:
        id: {type: string}
        tag: {type: string}
        data: {type: object}
        time: {type: string, format: date-time}
        source: {type: string, enum: [salt, webhook, api, nats, natron, manual]}
        cause: {$ref: "#/components/schemas/Cause"}
        minion: {type: string, description: The minion that it is from or about.}
        master: {type: string, description: The first of several Salt masters that heard it.}
        jobs: {type: array, items: {type: string}, description: The outside work that fired it.}
        reserved: {type: boolean, description: "Its source may not use its tag, so it matches nothing."}
        seq: {type: integer, description: "Its place on the bus, from 1."}

    Cause:
      type: [object, "null"]
      description: The run that led to this.
      required: [run, rule, depth]
      properties:
        run: {type: string}
        rule: {type: string}
        depth: {type: integer}

    RunStatus:
      type: string
      enum: [queued, running, waiting, succeeded, failed, skipped, cancelled]

    Run:
      type: object
      required: [id, rule, key, status, reason, events, steps, history, tag, minion, cause]
      properties:
        id: {type: string}
        rule: {type: string}
        key: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string, description: "Why it failed, is held, or was skipped or cancelled."}
        events: {type: array, items: {type: string}, description: The ids of its events.}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: Those that it has reached.}
        history: {type: array, items: {$ref: "#/components/schemas/HistoryEntry"}, description: "What people have done to it, oldest first."}
        history_left_out: {type: integer, description: "Past 100 entries, so many are left out of the middle."}
        earlier_steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: Earlier attempts at steps that it has not reached again since a retry.}
        parent: {type: string, description: "Of a child run: the run whose call, each or parallel step it does a part of."}
        label: {type: string, description: "Of a child run: its item, gate, flow or branch."}
        held_until: {type: string, format: date-time, description: Present while a window or a silence keeps it back.}
        tag: {type: string, description: Of its last event.}
        minion: {type: string}
        cause: {$ref: "#/components/schemas/Cause"}
        created: {type: string, format: date-time}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        triggers: {type: array, items: {$ref: "#/components/schemas/Event"}, description: "Up to 200 of its events. Not in lists."}
        caused: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "Up to 200 runs that it or its children led to. Not in lists."}

    Step:
      type: object
      required: [id, kind, status, attempts, error, result]
      properties:
        id: {type: string}
        kind: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        attempts: {type: integer}
        error: {type: string, description: "Why it failed or, while it waits, why its last call did."}
        result: {description: What later steps see. Its shape depends on the kind.}
        with: {type: object, description: "Its keys, filled in."}
        rehearsed: {type: boolean, description: "It was recorded, and not carried out."}
        delivery: {type: string, enum: [pending, delivered, failed], description: Of a Slack message.}
        delivery_error: {type: string}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        wake: {type: string, format: date-time, description: "When it next resumes, if no event comes first."}
        question: {$ref: "#/components/schemas/Approval"}
        earlier_attempts: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "The first five and the latest five, oldest first. The attempts of each is its number. In a summary they have no result."}
        progress: {$ref: "#/components/schemas/Progress"}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}, description: "Up to 200 events of its jobs. Not in lists."}
        minions: {type: array, items: {$ref: "#/components/schemas/Minion"}, description: "How its job went on each minion, worst first. Only in a summary."}

    Progress:
      type: object
      description: How far a call, each or parallel step has got.
      required: [total, counts, wave, waves]
      properties:
        total: {type: integer, description: Its items or branches.}
        counts: {type: object, additionalProperties: {type: integer}, description: "Those, by their status as a part."}
        wave: {type: integer, description: The latest that has begun.}
        waves: {type: integer, description: The last that is due.}
        at_gate: {type: boolean, description: The steps between two waves are under way.}
        stopped: {type: string, description: Why it starts no more parts.}
        asking: {type: integer, description: The runs below it that wait for approval.}
        questions: {type: array, items: {$ref: "#/components/schemas/Question"}, description: The first 20 of those.}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}, description: "The items or branches in order, and then the gates. Not in lists."}

    Part:
      type: object
      required: [label, status]
      properties:
        label: {type: string}
        status: {$ref: "#/components/schemas/RunStatus", description: It is waiting only while it awaits approval or is held.}
        reason: {type: string, description: "Why it failed, was left out or is held."}
        run: {type: string, description: "The id of its child run, once that has started."}
        wave: {type: integer, description: "The one that it goes in or, for a gate, follows. Absent if it was left out."}
        gate: {type: boolean, description: It is the steps between two waves.}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Those of its run, without results. In a summary for up to 20 parts, and in a brief run for a call that is under way."}

    Question:
      type: object
      required: [run, label, text, question]
      properties:
        run: {type: string, description: The id to approve or deny.}
        label: {type: string, description: Of the part that it is in.}
        text: {type: string}
        question: {$ref: "#/components/schemas/Approval"}

    Approval:
      type: object
      description: The question of one attempt at an approve step.
      required: [id, step, text, count, state]
      properties:
        id: {type: string, description: What an answer gives as its question.}
        step: {type: string}
        text: {type: string}
        by: {type: array, items: {type: string}, description: The users and groups who may answer.}
        count: {type: integer, description: How many different people must approve.}
        except: {type: array, items: {type: string}}
        starters: {type: array, items: {type: string}, description: "With by: those who started the run, and so may not answer."}
        slack: {type: boolean}
        channel: {type: string}
        until: {type: string, format: date-time}
        renewed: {type: boolean, description: "A retry asks it again, since the rule was edited."}
        state: {type: string, enum: [open, approved, denied, timed_out, cancelled]}
        reason: {type: string, description: Why it was cancelled.}
        answers: {type: array, items: {$ref: "#/components/schemas/Answer"}}

    Answer:
      type: object
      required: [by, at, via, reason]
      properties:
        by: {type: string}
        at: {type: string, format: date-time}
        via: {type: string}
        reason: {type: string}
        denied: {type: boolean}
        unverified: {type: boolean, description: The name is only a label that went with the admin token.}

    HistoryEntry:
      type: object
      required: [time, action, by, via, reason]
      properties:
        time: {type: string, format: date-time}
        action: {type: string, enum: [start, approve, deny, retry, cancel, dismiss]}
        by: {type: string}
        via: {type: string}
        reason: {type: string}
        unverified: {type: boolean}
        step: {type: string, description: The step that was answered.}
        failure: {type: string, description: What a run that was retried had failed with.}

    AuditEntry:
      type: object
      required: [time, user, via, action, target, reason, allowed, cursor]
      properties:
        time: {type: string, format: date-time}
        user: {type: string, description: Empty if nobody was named.}
        via: {type: string}
        action: {type: string}
        target: {type: string, description: "Such as the id of a run or a silence, the name of a rule, or the tag of an event."}
        reason: {type: string, description: "The one that the user gave, or why they were refused."}
        allowed: {type: boolean}
        unverified: {type: boolean, description: Nobody has proved that the name is theirs.}
        detail: {type: string, description: "More of the target, for people to read."}
        cursor: {type: integer, description: Where it stands in the record.}

    Minion:
      type: object
      required: [id, status, detail]
      properties:
        id: {type: string}
        status: {type: string, enum: [failed, silent, unknown, running, busy, skipped, changed, ok]}
        detail: {type: string, description: "What failed, what changed, or the start of the return. It is empty far down a long list."}

    Wait:
      type: object
      required: [events]
      properties:
        events: {type: array, items: {type: string}, description: Ids of events.}

    Change:
      type: object
      properties:
        by: {type: string, default: admin, description: "A name, for the record."}
        reason: {type: string, description: "Up to 1,000 bytes, for the run's history and the audit record."}
        question: {type: string, description: "For approve and deny: the id of the only question that this answers. It may be that of a run below this one."}
        step: {type: string, description: "For approve and deny: the only step that this answers."}
        all: {type: boolean, description: "For retry: repeat the items and minions that had succeeded, too."}
        now: {type: boolean, description: "For retry: go even if the rule's window is closed."}

    BulkRequest:
      type: object
      description: It has either ids or a filter.
      additionalProperties: false
      properties:
        ids: {type: array, items: {type: string}, minItems: 1, maxItems: 50000}
        filter:
          type: object
          description: Picks among the failed runs or, for cancel, those that have not ended, as the parameters of listRuns do.
          additionalProperties: false
          minProperties: 1
          properties:
            rule: {type: string, minLength: 1}
            minion: {type: string, minLength: 1}
            key: {type: string, minLength: 1}
            since: {type: string, minLength: 1}
            until: {type: string, minLength: 1}
        dry_run: {type: boolean, description: Change nothing.}
        as_of: {type: string, format: date-time, description: That of a dry run. A run that has been retried since then is refused.}
        by: {type: string, default: admin, description: "A name, for the record."}
        reason: {type: string, description: "Up to 1,000 bytes, for each run's history and the audit record."}
        all: {type: boolean, description: "For retry: repeat the items and minions that had succeeded, too."}
        now: {type: boolean, description: "For retry: go even if the rule's window is closed."}

    BulkChange:
      type: object
      required: [runs]
      properties:
        runs: {type: array, items: {$ref: "#/components/schemas/RunChange"}, description: Oldest first.}
        incomplete: {type: string, description: "For a dry run: why the filter may have missed some."}
        as_of: {type: string, format: date-time, description: "For a dry run: when it began."}

    RunChange:
      type: object
      required: [id, rule, key, outcome]
      properties:
        id: {type: string}
        rule: {type: string, description: Empty if there is no such run.}
        key: {type: string}
        outcome:
          type: string
          enum: [ready, done, left_out, refused, unknown, not_tried]
          description: "Only a dry run gives ready. If no answer came to a change it is unknown, and the rest are not_tried."
        reason: {type: string, description: "Why, unless it is ready or done."}

    Start:
      type: object
      properties:
        inputs: {type: object, description: "By name, each of its type or as text."}
        minion: {type: string, description: What the rule sees as minion.}
        now: {type: boolean, description: Go even if the rule's window is closed.}
        key: {type: string, description: The same request with the same key is carried out once within three days.}
        by: {type: string, default: admin, description: "A name, for the record."}

    Started:
      type: object
      required: [event]
      properties:
        event: {type: string, description: The id of the event that starts the rule.}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "One, or under for_each one for each item. Absent if they could not be read within ten seconds."}

    Plan:
      type: object
      required: [tag, rules]
      properties:
        tag: {type: string}
        rules: {type: array, items: {$ref: "#/components/schemas/PlannedRule"}}

    PlannedRule:
      type: object
      required: [rule, key, matched, reason, error, steps]
      properties:
        rule: {type: string}
        key: {type: string}
        matched: {type: boolean}
        reason: {type: string, description: Why it makes no run.}
        error: {type: string, description: Why its run would fail.}
        held: {type: string, description: Why a silence or the rule's window would keep its run from starting.}
        steps: {type: array, items: {$ref: "#/components/schemas/PlannedStep"}}
        skipped: {type: array, items: {type: string}, description: The ids of the steps whose if is false.}
        why: {type: array, items: {type: string}, description: "The false parts of the condition, with what the fields that they read hold."}
        undecided: {type: boolean, description: "Whether it matches rests on a masked value, so matched is not to be relied on."}

    PlannedStep:
      type: object
      required: [id, kind, with]
      properties:
        id: {type: string}
        kind: {type: string}
        with: {description: "Its keys, filled in."}
        unresolved: {type: boolean, description: "It depends on an earlier result, on the master or on a masked value."}
        skipped_before: {type: integer, description: How many of the skipped steps stand before it.}
        waves: {type: array, items: {type: array, items: {type: string}}, description: The items or minions of a rollout.}
        held: {type: array, items: {type: string}, description: "Those that it leaves out, each with the reason."}
        note: {type: string, description: Why the waves are not known.}
        parts: {type: array, items: {$ref: "#/components/schemas/PlannedPart"}, description: "The flow, the branches, or the first item and the first gate."}

    PlannedPart:
      type: object
      required: [title, steps]
      properties:
        title: {type: string}
        steps: {type: [array, "null"], items: {$ref: "#/components/schemas/PlannedStep"}}
        skipped: {type: array, items: {type: string}}

    Silence:
      type: object
      required: [until]
      properties:
        id: {type: string, readOnly: true}
        rule: {type: string, default: "*", description: A glob.}
        key: {type: string, default: "*", description: A glob.}
        until: {type: string, format: date-time}
        by: {type: string, default: admin}
        reason: {type: string}
        from: {type: string, format: date-time, description: "When it starts, if not at once."}
        defer: {type: boolean, description: "The runs wait until it ends, and none is skipped."}
        minion: {type: string, description: "A glob. The runs of these minions' events are skipped, and other runs leave them out. Not with defer."}

    Rule:
      type: object
      required: [name, "on", file, line, hash]
      properties:
        name: {type: string}
        "on": {type: array, items: {type: string}}
        file: {type: string}
        line: {type: integer}
        hash: {type: string, description: Changes whenever the rule's meaning may have.}
        disabled: {type: boolean, description: "Present if the rule has `enabled: false`."}
        description: {type: string}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
        window: {$ref: "#/components/schemas/Window"}
        run_by: {type: array, items: {type: string}, description: Users and groups.}
        flows: {type: array, items: {type: string}, description: "Those that it calls, directly or not."}
        startable: {type: boolean, description: It can be started by hand.}
        takes_minion: {type: boolean, description: A minion may be named when it is started.}

    FleetMinion:
      type: object
      required: [id, state, last_heard, key, highstate, drift]
      properties:
        id: {type: string}
        state: {type: string, enum: [up, lost, unknown]}
        last_heard: {type: [string, "null"], format: date-time}
        master: {type: string, description: The one of several Salt masters that last heard it.}
        key: {type: [string, "null"], description: "accepted, pending, rejected or deleted."}
        highstate: {$ref: "#/components/schemas/Highstate"}
        drift: {$ref: "#/components/schemas/Drift"}
        failures: {type: array, items: {$ref: "#/components/schemas/Failure"}, description: Present while its highstate is failing.}
        failed_test: {$ref: "#/components/schemas/FailedTest"}
        unreturned: {$ref: "#/components/schemas/Unreturned"}
        grains: {type: [object, "null"], description: "Masked, and not in lists."}
        grains_error: {type: string, description: Why the grains cannot be read.}

    Highstate:
      type: [object, "null"]
      required: [status, time, jid, changed, failed, changed_count, failed_count, event]
      properties:
        status: {type: string, enum: [ok, changed, failed, unknown]}
        time: {type: string, format: date-time}
        jid: {type: string}
        changed: {type: array, items: {type: string}, description: The ids of the first 20 states.}
        failed: {type: array, items: {type: string}, description: The ids of the first 20 states.}
        changed_count: {type: integer}
        failed_count: {type: integer}
        event: {type: integer, description: The seq of its return.}

    Drift:
      type: [object, "null"]
      required: [time, states, count, event]
      properties:
        time: {type: string, format: date-time, description: Of the last test run.}
        states: {type: array, items: {type: string}, description: The ids of the first 20 that would change.}
        count: {type: integer}
        event: {type: integer, description: The seq of its return.}

    Unreturned:
      type: object
      description: Present while the last highstate that was sent to it has not returned. It may still be running.
      required: [time, jid, event]
      properties:
        time: {type: string, format: date-time, description: When it was sent.}
        jid: {type: string}
        event: {type: integer, description: The seq of its announcement.}

    FailedTest:
      type: object
      description: Present from a test run that fails until a whole test run or highstate passes.
      required: [time, jid, state, cause, count, event]
      properties:
        time: {type: string, format: date-time}
        jid: {type: string}
        state: {type: string, description: "The first that failed, or empty if the run failed as a whole."}
        cause: {type: string}
        count: {type: integer, description: How many states failed.}
        event: {type: integer, description: The seq of its return.}

    Failure:
      type: object
      required: [state, cause, since, group]
      properties:
        state: {type: string, description: "Empty if the run failed as a whole, as after a render error."}
        cause: {type: string}
        since: {type: string, format: date-time}
        group: {type: string, description: The same for failures that count as one cause.}
        minions: {type: array, items: {type: string}, description: Only in the list of causes.}

    Happening:
      type: object
      required: [time, kind, name]
      properties:
        time: {type: string, format: date-time, description: "For a run, when it ended or, if it has not, was created."}
        kind: {type: string, enum: [event, job, run]}
        name: {type: string, description: "An event's tag, a job's function or a run's rule."}
        status: {type: string, description: "A run's status, a job's verdict, or sent for a job with no return."}
        detail: {type: string}
        event: {type: integer, description: "The seq of the event, or of the job's return or announcement."}
        jid: {type: string}
        run: {type: string, description: "The run's id or, for an event or a job, that of the run that led to it."}

    Fleet:
      type: object
      required: [counts, days]
      properties:
        counts: {$ref: "#/components/schemas/Counts"}
        days: {type: array, items: {$ref: "#/components/schemas/Day"}, description: Oldest first.}

    Counts:
      type: object
      description: How many minions each filter of the list picks.
      required: [total, state, highstate, key, drifted]
      properties:
        total: {type: integer}
        state: {type: object, additionalProperties: {type: integer}}
        highstate: {type: object, additionalProperties: {type: integer}}
        key: {type: object, additionalProperties: {type: integer}}
        drifted: {type: integer}

    Day:
      type: object
      description: The highstates of a day in UTC by outcome, and how often a minion was lost or began to drift.
      required: [date, ok, changed, failed, unknown, lost, drifted]
      properties:
        date: {type: string, format: date}
        ok: {type: integer}
        changed: {type: integer}
        failed: {type: integer}
        unknown: {type: integer}
        lost: {type: integer}
        drifted: {type: integer}

    Flow:
      type: object
      required: [name, file, line]
      properties:
        name: {type: string}
        file: {type: string}
        line: {type: integer}
        description: {type: string}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}

    Input:
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string, enum: [text, number, boolean, minion, list]}
        description: {type: string}
        default: {description: Masked. Absent if the input is required.}
        choices: {type: array, items: {type: string}}
        pattern: {type: string}

    Window:
      type: object
      required: [cron, for, tz]
      properties:
        cron: {type: string}
        for: {type: string}
        tz: {type: string}
        closed_until: {type: string, format: date-time, description: Absent while it is open.}

    Status:
      type: object
      required: [version, dry_run, not_ready, reload_error, rules, lag, queued, active, failed, failed_bytes, storage_warning, storage, instances]
      properties:
        version: {type: string}
        dry_run: {type: boolean}
        not_ready: {type: string, description: "Why /readyz fails, or empty."}
        reload_error: {type: string, description: "Why the rules or secrets on disk are not in use, or empty."}
        rules: {type: integer}
        masters:
          type: array
          description: Each Salt master, if there are several.
          items:
            type: object
            required: [name, up, since, instance, reason]
            properties:
              name: {type: string}
              up: {type: boolean}
              since: {type: string, format: date-time}
              instance: {type: string, description: "The one beside it, or empty."}
              reason: {type: string, description: "Why it is away, a warning, or empty."}
        broken_rules:
          type: array
          description: The rules whose reactor file is missing or has a mistake, so that their runs fail.
          items: {type: object, required: [rule, error], properties: {rule: {type: string}, error: {type: string}}}
        worker:
          type: object
          description: The process that runs runners and renders files on this instance's master. Absent without a master, and with salt.worker off.
          required: [state]
          properties:
            state: {type: string, enum: [idle, starting, running, failed], description: "While it is failed, calls go through the master's request port."}
            pid: {type: integer, description: Set while it runs.}
            last_error: {type: string, description: "The last failure, which may be over."}
            last_error_at: {type: string, format: date-time}
        slack:
          type: object
          description: This instance's connection for buttons and the slash command. Absent without slack.app_token, and in a dry run.
          required: [connected, last_error, failures]
          properties:
            connected: {type: boolean}
            last_error: {type: string, description: "The last failure to connect or to stay connected, which may be over, or empty."}
            last_error_at: {type: string, format: date-time}
            failures: {type: integer, description: Those since the instance started.}
        lag: {type: integer, description: Stored events that have yet to be matched.}
        queued: {type: integer}
        active: {type: integer, description: Runs that are running or waiting.}
        failed: {type: integer, description: Failed runs that have been neither retried nor dismissed.}
        held: {type: integer, description: Those of the queued and active runs that a window or a silence keeps back.}
        children: {type: integer, description: "Child runs under way, which are in no other count."}
        failed_bytes: {type: integer, description: "What the failed runs take, with the events and results that they need."}
        storage_warning: {type: string, description: "What to do about failed runs that take much room, or empty."}
        storage: {type: object, additionalProperties: {type: integer}, description: Bytes in each log.}
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}, description: This one first.}

    Instance:
      type: object
      required: [name, owner, rules]
      properties:
        name: {type: string}
        owner: {type: boolean, description: It carries out the runs.}
        rules: {type: string, description: A digest of its rules.}
