asyncapi: 3.0.0
info:
  title: fraudstream
  version: "1"
  description: Card transactions in, fraud alerts out. Messages may gain fields; ignore unknown ones.
  license: {name: Apache-2.0}
defaultContentType: application/json

channels:
  transactions:
    address: "{prefix}transactions"
    parameters: &prefix {prefix: {default: fraud.}}
    messages: {transaction: {$ref: "#/components/messages/transaction"}}
  labels:
    address: "{prefix}labels"
    parameters: *prefix
    messages: {label: {$ref: "#/components/messages/label"}}
  alerts:
    address: "{prefix}alerts"
    parameters: *prefix
    messages: {alert: {$ref: "#/components/messages/alert"}}
  shadow-alerts:
    address: "{prefix}shadow-alerts"
    parameters: *prefix
    messages: {alert: {$ref: "#/components/messages/alert"}}
  suppressed-alerts:
    address: "{prefix}suppressed-alerts"
    parameters: *prefix
    messages: {alert: {$ref: "#/components/messages/alert"}}
  trial-alerts:
    address: "{prefix}trial-alerts"
    parameters: *prefix
    messages: {alert: {$ref: "#/components/messages/alert"}}
  undelivered-alerts:
    address: "{prefix}undelivered-alerts"
    description: A record with no value says that its alert has been taken since.
    parameters: *prefix
    messages: {alert: {$ref: "#/components/messages/alert"}}
  scores:
    address: "{prefix}scores"
    parameters: *prefix
    messages: {score: {$ref: "#/components/messages/score"}}
  dead-letters:
    address: "{prefix}dead-letters"
    parameters: *prefix
    messages: {deadLetter: {$ref: "#/components/messages/deadLetter"}}
  history:
    address: "{prefix}history"
    parameters: *prefix
    messages: {block: {$ref: "#/components/messages/block"}}
  history-notes:
    address: "{prefix}history-notes"
    parameters: *prefix
    messages: {note: {$ref: "#/components/messages/note"}}
  history-secret:
    address: "{prefix}history-secret"
    parameters: *prefix
    messages: {secret: {$ref: "#/components/messages/secret"}}

operations:
  scoreTransactions: {action: receive, channel: {$ref: "#/channels/transactions"}}
  judgeAlerts: {action: receive, channel: {$ref: "#/channels/labels"}}
  raiseAlert: {action: send, channel: {$ref: "#/channels/alerts"}}
  raiseShadowAlert: {action: send, channel: {$ref: "#/channels/shadow-alerts"}}
  suppressAlert: {action: send, channel: {$ref: "#/channels/suppressed-alerts"}}
  showTrial: {action: send, channel: {$ref: "#/channels/trial-alerts"}}
  setAlertAside: {action: send, channel: {$ref: "#/channels/undelivered-alerts"}}
  publishScore: {action: send, channel: {$ref: "#/channels/scores"}}
  refuseRecord: {action: send, channel: {$ref: "#/channels/dead-letters"}}
  saveHistory: {action: send, channel: {$ref: "#/channels/history"}}
  restoreHistory: {action: receive, channel: {$ref: "#/channels/history"}}
  changeNote: {action: send, channel: {$ref: "#/channels/history-notes"}}
  followNotes: {action: receive, channel: {$ref: "#/channels/history-notes"}}
  makeSecret: {action: send, channel: {$ref: "#/channels/history-secret"}}
  readSecret: {action: receive, channel: {$ref: "#/channels/history-secret"}}

components:
  messages:
    transaction:
      summary: Has every feature that the model's manifest lists. An empty one is null.
      payload:
        type: object
        properties:
          id:
            type: [string, integer, "null"]
            maxLength: 256
            description: If absent, it is made from the topic, partition, offset and timestamp.
          synthetic: {type: boolean}

    label:
      summary: A chargeback, a person's verdict, or a replayed file's fraud.
      bindings: &keyed {kafka: {key: {type: string, description: The transaction's id.}}}
      payload:
        type: object
        required: [transaction_id, fraud]
        properties:
          transaction_id: {type: string}
          fraud: {type: boolean}
          amount: {type: [number, "null"]}
          transaction_time: {$ref: "#/components/schemas/time"}
          synthetic: {type: boolean}
          known_at:
            type: [number, string, "null"]
            description: On the transactions' clock. If absent, the record's Kafka timestamp.
          source: {type: [string, "null"]}
          card: {$ref: "#/components/schemas/key"}
          merchant: {$ref: "#/components/schemas/key"}
          fields: {type: object, additionalProperties: {$ref: "#/components/schemas/key"}}
          replay: {type: [string, "null"], description: The lap of a replay that it belongs to.}
          by: {type: [string, "null"], description: Who gave a verdict.}
          note: {type: [string, "null"]}
          decided_at: {type: [string, "null"], format: date-time}
          withdrawn: {type: boolean, description: It takes a verdict back.}

    alert:
      summary: A score at or above the threshold, or a rule that was met. Deduplicate on transaction_id.
      bindings: *keyed
      payload:
        type: object
        required:
          [schema_version, transaction_id, score, threshold, model, amount, transaction_time,
           scored_at, source, reasons, synthetic, carried]
        properties:
          schema_version: {const: 1}
          transaction_id: {type: string}
          score: {$ref: "#/components/schemas/score"}
          threshold: {$ref: "#/components/schemas/score"}
          model: {$ref: "#/components/schemas/model"}
          amount: {type: [number, "null"]}
          transaction_time: {$ref: "#/components/schemas/time"}
          scored_at: {type: string, format: date-time, pattern: '\+00:00$'}
          source:
            type: object
            required: [topic, partition, offset, timestamp]
            properties:
              topic: {type: string}
              partition: {type: integer}
              offset: {type: integer}
              timestamp: {type: integer, description: "Kafka's, in milliseconds since 1970."}
          reasons:
            type: array
            maxItems: 5
            description: The features that raised the score most, the largest first.
            items:
              type: object
              required: [feature, value, contribution]
              properties:
                feature: {type: string}
                value: {type: [number, string, boolean, "null"]}
                contribution: {type: number, minimum: -1, maximum: 1}
                usual: {type: [number, string, "null"], description: Among the training rows.}
                meaning: {type: [string, "null"], description: What a derived feature measures.}
          synthetic: {type: boolean}
          carried:
            type: object
            description: The fields that `worker --carry` names.
            additionalProperties: {type: [number, string, boolean, "null"]}
          card: {oneOf: [{$ref: "#/components/schemas/token"}, {type: "null"}]}
          merchant: {type: [string, "null"]}
          history: {enum: [complete, incomplete, null]}
          transacted_at: {type: [string, "null"], format: date-time}
          trained_until: {type: [string, "null"], format: date-time}
          rules: {type: array, items: {type: string}, description: The rules in force that it met.}
          trial_rules: {type: array, items: {type: string}, description: Those on trial that it met.}
          rules_version: {type: [string, "null"], pattern: "^[0-9a-f]{16}$"}
          card_history:
            type: object
            description: The card's own features, each under its meaning.
            additionalProperties: {type: [number, "null"]}
          fields: {type: object, additionalProperties: {$ref: "#/components/schemas/token"}}
          replay: {type: [string, "null"]}
          compared_with: {oneOf: [{$ref: "#/components/schemas/model"}, {type: "null"}]}

    score:
      summary: One for every transaction, from workers with --publish-scores.
      bindings: *keyed
      payload:
        type: object
        required: [transaction_id, score, model]
        properties:
          transaction_id: {type: string}
          score: {$ref: "#/components/schemas/score"}
          model: {$ref: "#/components/schemas/model"}

    deadLetter:
      summary: The refused record's own key, value and headers, plus these headers.
      contentType: application/octet-stream
      payload: {description: "Any bytes, or none."}
      headers:
        type: object
        required:
          [__connect.errors.topic, __connect.errors.partition, __connect.errors.offset,
           __connect.errors.exception.message, fraudstream.reason, fraudstream.origin_id]
        properties:
          __connect.errors.topic: {type: string}
          __connect.errors.partition: {type: string, pattern: '^\d+$'}
          __connect.errors.offset: {type: string, pattern: '^\d+$'}
          __connect.errors.stage: {type: string}
          __connect.errors.exception.class.name: {type: string}
          __connect.errors.exception.message: {type: string}
          fraudstream.reason:
            enum:
              [tombstone, not_json, not_object, missing_field, ambiguous_field, not_a_number,
               not_a_category, out_of_range, bad_id, no_score, deletion, unknown_schema,
               bad_encoding, bad_time, bad_key, wrong_partition, too_large]
          fraudstream.origin_id:
            type: string
            description: The id that the record keeps on resubmission, if it has none of its own.
          fraudstream.part:
            type: string
            pattern: '^\d+/\d+$'
            description: Marks one part of a record that was too large. guarantee.md has the format.
          fraudstream.cut:
            const: "true"
            description: Only from 0.1.0, which kept the first 256 bytes of a record that was too large.

    block:
      summary: The events of a range of offsets, in the same partition as their transactions.
      contentType: application/octet-stream
      payload: {description: Rows of 64-bit words. history.md has the format.}
      bindings:
        kafka:
          key:
            type: object
            required: [version, epoch, log, writer, roles, fields]
            properties:
              version: {const: 1}
              epoch: {type: integer}
              log: {type: string, description: "The transactions topic and its id, or a base's name."}
              writer: {type: string}
              roles: {type: array, items: {type: string}}
              fields: {type: array, items: {type: string}}

    note:
      summary: All that workers have to agree on. Of two notes with one number, the first stands.
      payload:
        type: object
        required: [version, number, secret, partitions, partitioner, epoch, base]
        properties:
          version: {const: 1}
          number: {type: integer}
          secret: {type: string, description: Only its fingerprint.}
          partitions: {type: integer}
          partitioner: {enum: [murmur2, crc32, null]}
          epoch: {type: integer, description: "`history move` starts another."}
          base:
            type: [object, "null"]
            description: What the latest `history load` or `history move` wrote.
            properties:
              name: {type: string}
              counts: {type: array, items: {type: integer}}
              whole_from: {type: [number, "null"]}
              ends_at: {type: number}

    secret:
      summary: The first record holds the secret for cards' tokens.
      contentType: text/plain
      payload: {type: string, minLength: 16}

  schemas:
    token:
      type: object
      required: [token]
      properties:
        token: {type: string, pattern: "^[0-9a-f]{16}$"}
        display: {type: [string, "null"], description: At most the last four characters.}
    key: {oneOf: [{$ref: "#/components/schemas/token"}, {type: [string, integer, "null"]}]}
    score: {type: number, minimum: 0, maximum: 1}
    time: {type: [number, string, "null"], description: The transaction's own time field.}
    model:
      type: object
      required: [name, hash, last_training_time]
      properties:
        name: {type: string}
        hash: {type: string, pattern: "^[0-9a-f]{16}$"}
        last_training_time: {type: number}
