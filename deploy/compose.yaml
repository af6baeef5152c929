# The whole stack on one machine. docs/guides/deployment.md shows how to set the three passwords and start it.
name: railstream

services:
  worker: &railstream
    image: railstream:0.1.0
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      RAILSTREAM_BROKERS: kafka:19092
      RAILSTREAM_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/ready')"]
      interval: 10s
      start_period: 60s
    stop_grace_period: 35s # the drain timeout, 5 s to leave the group, and a margin
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  server:
    <<: *railstream
    image: railstream-server:0.1.0 # the same build; two services cannot export one tag at once
    command: [server]
    environment:
      RAILSTREAM_BROKERS: kafka:19092
      RAILSTREAM_DATABASE_URL: postgresql://railstream:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/railstream
      RAILSTREAM_SERVER_HOST: 0.0.0.0
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:9466:9466"]

  postgres:
    image: postgres:18-alpine
    environment:
      POSTGRES_USER: railstream
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, railstream]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 6 # the most replicas that can share a task
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" # the worker creates them, with the right retention
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:8.8-alpine
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.17.1
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/railstream.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/railstream.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/railstream.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/railstream.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

configs:
  redis: # a file, because other users of the machine can read a process's flags
    content: |
      requirepass ${REDIS_PASSWORD:?set it in deploy/.env}
      maxmemory 256mb
      maxmemory-policy allkeys-lru
      save ""

volumes:
  kafka:
  postgres:
  prometheus:
  grafana:
