-- A row's number starts with its Kafka timestamp, so that the order of numbers is that of time.
-- A column whose name ends in _at is in seconds on the wall clock, except for known_at. That one,
-- time and trained_until are on the transactions' clock.

CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE topics (name TEXT PRIMARY KEY, topic_id TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE positions (
  topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition)
) WITHOUT ROWID;

-- Messages are kept apart from what is filtered and counted, which keeps those rows short.
CREATE TABLE messages (number INTEGER PRIMARY KEY, body BLOB NOT NULL);

CREATE VIRTUAL TABLE words USING fts5(text, columnsize = 0, tokenize = "unicode61 tokenchars '·'");

CREATE TABLE alerts (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  kind TEXT NOT NULL,  -- It is live, shadow or suppressed.
  case_key TEXT NOT NULL,
  replay TEXT,
  score REAL,
  amount REAL,
  time REAL,
  trained_until REAL,
  is_by_model INTEGER NOT NULL,
  is_synthetic INTEGER NOT NULL,
  sent_at REAL NOT NULL,
  scored_at REAL NOT NULL,
  -- The rest follows from the transaction's other alerts and its labels.
  list TEXT,  -- The page's list that shows it, if any does.
  is_fraud INTEGER,
  is_open INTEGER NOT NULL,
  changed_at REAL NOT NULL,
  UNIQUE (id, kind)
);
CREATE INDEX alerts_in_order ON alerts (list);
CREATE INDEX alerts_by_score ON alerts (list, score);
CREATE INDEX alerts_by_amount ON alerts (list, amount);
CREATE INDEX alerts_by_change ON alerts (changed_at) WHERE kind = 'live';
CREATE INDEX alerts_by_case ON alerts (case_key, is_open) WHERE kind = 'live';

CREATE TABLE labels (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  is_fraud INTEGER,  -- It is null if the label withdraws a verdict.
  source TEXT,
  decided TEXT,
  amount REAL,
  time REAL,
  is_synthetic INTEGER NOT NULL,
  known_at REAL NOT NULL,
  sent_at REAL NOT NULL,
  list TEXT,  -- It is 'verdicts', or 'missed' for the standing label of a fraud with no alert.
  -- A verdict is added when the broker confirms it, and comes again from the topic.
  UNIQUE (id, decided)
);
CREATE INDEX labels_in_order ON labels (list) WHERE list IS NOT NULL;
CREATE INDEX labels_of_replays ON labels (sent_at) WHERE source = 'replay';
CREATE INDEX labels_by_amount ON labels (list, amount) WHERE list IS NOT NULL;

CREATE TABLE live_models (hash TEXT PRIMARY KEY, trained_until REAL) WITHOUT ROWID;

CREATE TABLE pairs (
  pair INTEGER PRIMARY KEY,
  live_name TEXT, live_hash TEXT, shadow_name TEXT, shadow_hash TEXT,
  UNIQUE (live_name, live_hash, shadow_name, shadow_hash)
);

-- These are the transactions that both models of a pair scored, and that at least one alerted on.
CREATE TABLE compared (
  pair INTEGER,
  id TEXT,
  replay TEXT,
  by_live INTEGER NOT NULL,
  by_shadow INTEGER NOT NULL,
  is_unseen INTEGER NOT NULL,  -- Neither model was trained on it.
  sent_at REAL NOT NULL,
  changed_at REAL NOT NULL,
  is_fraud INTEGER,
  PRIMARY KEY (id, pair)
) WITHOUT ROWID;
CREATE INDEX compared_by_change ON compared (changed_at);

CREATE TABLE cases (
  case_key TEXT PRIMARY KEY, at_risk REAL NOT NULL, alerts INTEGER NOT NULL, latest INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX cases_in_order ON cases (at_risk, latest);

CREATE TABLE queue (cases INTEGER NOT NULL);
INSERT INTO queue VALUES (0);
CREATE TRIGGER case_opens AFTER INSERT ON cases BEGIN UPDATE queue SET cases = cases + 1; END;
CREATE TRIGGER case_closes AFTER DELETE ON cases BEGIN UPDATE queue SET cases = cases - 1; END;
