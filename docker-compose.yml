# `docker compose up --build --detach`, then open http://localhost:3000. See docs/dashboards.md.
name: trustmon

x-server: &server
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates, unlike the default

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

x-trustmon: &trustmon
  <<: *server
  build: .
  init: true
  environment:
    TRUSTMON_CLUSTER_KAFKA: kafka:19092
    TRUSTMON_CLUSTER_REDIS: redis://redis:6379
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  kafka:
    <<: *server
    image: apache/kafka:4.4.0
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,OUTSIDE://0.0.0.0:9092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      timeout: 30s  # it starts a JVM

  redis:
    <<: *server
    image: redis:7.4.6-alpine
    user: redis
    command: [redis-server, --dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -u, "redis://redis:6379", ping]

  # No health check: a worker opens no port by default, and exits when it cannot go on.
  worker:
    <<: *trustmon
    command: [trustmon, worker]
    deploy:
      replicas: 2

  serve:
    <<: *trustmon
    # The first start makes two random tokens: `docker compose exec serve cat /tokens/read`.
    command:
      - sh
      - -ec
      - |
        for token in /tokens/read /tokens/report; do
          [ -s $$token ] || python -c 'import secrets; print(secrets.token_urlsafe())' > $$token
        done
        chmod 600 /tokens/report
        export TRUSTMON_SERVE_READ_TOKEN="$$(cat /tokens/read)"
        export TRUSTMON_SERVE_REPORT_TOKEN="$$(cat /tokens/report)"
        exec trustmon serve --listen 0.0.0.0:9480
    ports: ["127.0.0.1:9480:9480"]
    volumes: ["tokens:/tokens"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://serve:9480/readyz')

  # Simulated traffic with incidents. `--scale replayer=0` leaves it out.
  replayer:
    <<: *trustmon
    restart: "no"
    command: [trustmon, simulate, demo, --kafka, "kafka:19092", --speed, "1"]
    depends_on:
      serve: {condition: service_healthy}

  # Prometheus and Alertmanager have no login, so their ports are not published.
  prometheus:
    <<: *server
    image: prom/prometheus:v3.5.0
    user: nobody
    command:
      - --config.file=/etc/prometheus/compose.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=5GB
      - --web.cors.origin=^$$
    volumes: ["./grafana/prometheus:/etc/prometheus:ro", "prometheus:/prometheus", "tokens:/tokens:ro"]
    depends_on:
      serve: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://prometheus:9090/-/ready"]

  alertmanager:
    <<: *server
    image: prom/alertmanager:v0.28.1
    user: nobody
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["./grafana/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://alertmanager:9093/-/ready"]

  grafana:
    <<: *server
    image: grafana/grafana:12.3.1
    user: grafana
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      # Anyone on this machine may look, and there is no account to break into.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      # Another site cannot read the dashboards by pointing its own name at 127.0.0.1.
      GF_SERVER_DOMAIN: localhost
      GF_SERVER_ENFORCE_DOMAIN: "true"
      # Without this, a quote in a service's name would end the string in a query.
      GF_FEATURE_TOGGLES_ENABLE: prometheusSpecialCharsInLabelValues
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/trustmon-fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://localhost:3000/api/health"]

volumes:
  kafka:
  redis:
  tokens:
  prometheus:
  alertmanager:
  grafana:
