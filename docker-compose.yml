# Run deploy/secrets once, then `docker compose up --build --wait`. See docs/install.md.
name: countersign

x-countersign: &countersign
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *countersign
  init: true
  restart: unless-stopped
  # Longer than a source's timeout, so that the writes which are claimed can finish.
  stop_grace_period: 90s
  tmpfs: [/tmp]
  environment:
    DATABASE_URL: postgres://countersign:${COUNTERSIGN_DB_PASSWORD:?run deploy/secrets}@postgres:5432/countersign?sslmode=disable
    TEMPORAL_ADDRESS: temporal:7233
    AUDIT_KEY_FILE: /keys/audit-key.pem
    PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:9753}
    LISTEN_HOST: 0.0.0.0
    LISTEN_PORT: "9753"
    COUNTERSIGN_ADMIN_KEY: ${COUNTERSIGN_ADMIN_KEY:?run deploy/secrets}
  # The keys of your models and tools, for ${NAME} in deploy/agent.toml.
  env_file: [{path: deploy/agent.env, required: false}]
  depends_on:
    audit-key: {condition: service_completed_successfully}
    temporal-namespace: {condition: service_completed_successfully}

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.31.2
  volumes: ["./deploy/temporal-setup:/temporal-setup:ro"]

services:
  api:
    <<: *service
    command: [serve, --role, api, --config, /etc/countersign/agent.toml]
    ports: ["127.0.0.1:9753:9753"]
    volumes: ["./deploy/agent.toml:/etc/countersign/agent.toml:ro", "keys:/keys:ro", "api:/data"]

  worker:
    <<: *service
    command: [serve, --role, worker, --config, /etc/countersign/agent.toml]
    deploy: {replicas: 2}
    volumes: ["./deploy/agent.toml:/etc/countersign/agent.toml:ro", "keys:/keys:ro", /data]

  audit-key:
    <<: *countersign
    entrypoint: [sh, -c, 'test -e "$$AUDIT_KEY_FILE" || countersign audit key rotate "$$AUDIT_KEY_FILE"']
    environment: {AUDIT_KEY_FILE: /keys/audit-key.pem}
    healthcheck: {disable: true}
    volumes: ["keys:/keys"]

  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/secrets}
      COUNTERSIGN_DB_PASSWORD: ${COUNTERSIGN_DB_PASSWORD:?run deploy/secrets}
      TEMPORAL_DB_PASSWORD: ${TEMPORAL_DB_PASSWORD:?run deploy/secrets}
    volumes: ["./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro", "postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, where it does not answer until its first set-up is over.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1]
      interval: 5s
      start_period: 1m

  temporal-schema:
    <<: *temporal-tools
    command: [sh, /temporal-setup, schema]
    environment:
      SQL_PLUGIN: postgres12_pgx
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${TEMPORAL_DB_PASSWORD:?run deploy/secrets}
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12_pgx
      POSTGRES_SEEDS: postgres
      DB_PORT: "5432"
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_DB_PASSWORD:?run deploy/secrets}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/settings.yaml
      LOG_LEVEL: warn
    volumes: ["./deploy/temporal.yaml:/etc/temporal/settings.yaml:ro"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 2m
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-tools
    command: [sh, /temporal-setup, namespace]
    environment: {TEMPORAL_ADDRESS: "temporal:7233"}
    depends_on:
      temporal: {condition: service_healthy}

  # The API serves Temporal Web at /temporal/, behind sign-in. This copy has no sign-in, and can
  # terminate and reset workflows, so it starts only with `--profile operator`.
  temporal-web:
    image: temporalio/ui:2.53.0
    profiles: [operator]
    environment: {TEMPORAL_ADDRESS: "temporal:7233", TEMPORAL_DEFAULT_NAMESPACE: countersign}
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s
    depends_on:
      temporal: {condition: service_healthy}

volumes:
  api:
  keys:
  postgres:
