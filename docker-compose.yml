# docs/deployment.md lists the variables.
name: fraudstream

x-fraudstream: &fraudstream
  image: fraudstream:0.2.0
  pull_policy: never # built here, by the topics service
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  environment:
    FRAUDSTREAM_BROKER: kafka:19092
    FRAUDSTREAM_TOPIC_PREFIX: fraud.
    FRAUDSTREAM_MODEL: /models/${MODEL:-forest}

# The folder above the bundle, since a mount of the bundle itself would not show its replacement.
x-models: &models {type: bind, source: "${MODELS_DIR:-./models/pretrained}", target: /models, read_only: true}

services:
  kafka:
    image: quay.io/strimzi/kafka:1.3.0-kafka-4.3.1 # published for amd64, arm64 and s390x
    command:
      - sh
      - -c
      # A looping replay trims its topic only on a cluster whose id starts with "fraudstream".
      - >-
        bin/kafka-storage.sh format --ignore-formatted -t fraudstreamLocalKafkaA -c /etc/kafka.properties
        && exec bin/kafka-server-start.sh /etc/kafka.properties
    environment: {LOG_DIR: /tmp/logs}
    volumes:
      - ./deploy/kafka.properties:/etc/kafka.properties:ro
      - kafka:/var/tmp # a folder that the image's own user may write
    ports: ["127.0.0.1:9092:9092"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 3s
      retries: 40

  topics:
    <<: *fraudstream
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [create-topics]
    restart: on-failure
    depends_on: {kafka: {condition: service_healthy}}

  worker:
    <<: *fraudstream
    command: [worker, --http, "0.0.0.0:6066"]
    volumes: [*models]
    depends_on: {topics: {condition: service_completed_successfully}}
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
      interval: 5s
      retries: 12

  replay:
    <<: *fraudstream
    command: [replay, "${DATA_FILE:+/data/}${DATA_FILE:---synthetic}", --loop, --rate, "${RATE:-1000}"]
    volumes:
      - *models
      - {type: bind, source: "${DATA_DIR:-.}", target: /data, read_only: true}
      - /tmp
    depends_on: {worker: {condition: service_healthy}}

  dashboard:
    <<: *fraudstream
    command: [dashboard, --http, "0.0.0.0:8050", --index, /var/tmp]
    volumes: [/var/tmp]
    ports: ["127.0.0.1:8050:8050"]
    depends_on: {worker: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8050/state')"]
      interval: 10s

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/fraudstream/fraudstream.json
    volumes:
      - ./deploy/grafana/fraudstream.json:/etc/fraudstream/fraudstream.json:ro
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  kafka:
