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
  scores:
    address: "{prefix}scores"
    parameters: *prefix
    messages: {score: {$ref: "#/components/messages/score"}}
  dead-letters:
    address: "{prefix}dead-letters"
    parameters: *prefix
    messages: {deadLetter: {$ref: "#/components/messages/deadLetter"}}

operations:
  scoreTransactions: {action: receive, channel: {$ref: "#/channels/transactions"}}
  judgeAlerts: {action: receive, channel: {$ref: "#/channels/labels"}}
  raiseAlert: {action: send, channel: {$ref: "#/channels/alerts"}}
  raiseShadowAlert: {action: send, channel: {$ref: "#/channels/shadow-alerts"}}
  publishScore: {action: send, channel: {$ref: "#/channels/scores"}}
  refuseRecord: {action: send, channel: {$ref: "#/channels/dead-letters"}}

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
      summary: Sent for frauds, as chargebacks are.
      bindings: &keyed {kafka: {key: {type: string, description: The transaction's id.}}}
      payload:
        type: object
        required: [transaction_id, fraud, amount, transaction_time, synthetic]
        properties:
          transaction_id: {type: string}
          fraud: {type: boolean}
          amount: {type: [number, "null"]}
          transaction_time: {$ref: "#/components/schemas/time"}
          synthetic: {type: boolean}

    alert:
      summary: A score at or above the threshold. Deduplicate on transaction_id.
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
            description: The features that moved the score most, the largest first.
            items:
              type: object
              required: [feature, value, contribution]
              properties:
                feature: {type: string}
                value: {type: [number, string, boolean, "null"]}
                contribution: {type: number, minimum: -1, maximum: 1}
          synthetic: {type: boolean}
          carried:
            type: object
            description: The fields that `worker --carry` names.
            additionalProperties: {type: [number, string, boolean, "null"]}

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
               bad_encoding]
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

  schemas:
    score: {type: number, minimum: 0, maximum: 1}
    time: {type: [number, string, "null"], description: The transaction's own time field.}
    model:
      type: object
      required: [name, hash, last_training_time]
      properties:
        name: {type: string}
        hash: {type: string, pattern: "^[0-9a-f]{16}$"}
        last_training_time: {type: number}
