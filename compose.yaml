# keyplan with PostgreSQL and Ray. docs/deployment.md says how to start it.
name: keyplan

x-image: &image
  image: keyplan:local
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 1gb
  volumes:
    - data:/data

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a long random string}
  RAY_USAGE_STATS_ENABLED: "0"

x-ray-health: &ray-health
  test: [CMD, ray, status]
  interval: 10s
  timeout: 10s
  start_period: 30s

services:
  server:
    <<: *image
    build:
      context: .
      args:
        TORCH: ${TORCH:-cpu}
    # A Ray driver needs a node of its own; this one offers no cores, and so is given no work.
    command:
      - sh
      - -c
      - ray start --address=ray-head:6379 --num-cpus=0 --num-gpus=0 && exec keyplan serve --host 0.0.0.0
    environment:
      <<: *ray
      KEYPLAN_API_KEY: ${KEYPLAN_API_KEY:?set KEYPLAN_API_KEY to a long random string}
      KEYPLAN_DATABASE_URL: postgresql://keyplan@postgres/keyplan
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random string}
      KEYPLAN_RAY_ADDRESS: ray-head:6379
      KEYPLAN_RAY_WORKERS: ${WORKERS:-1}
    ports:
      - ${LISTEN:-127.0.0.1}:8000:8000
    stop_grace_period: 35s
    depends_on:
      postgres:
        condition: service_healthy
      ray-head:
        condition: service_healthy
      worker:
        condition: service_healthy

  ray-head:
    <<: *image
    command: [ray, start, --head, --block, --port=6379, --num-cpus=0, --num-gpus=0, --include-dashboard=false]
    environment: *ray
    healthcheck: *ray-health

  worker:
    <<: *image
    command: [ray, start, --block, --address=ray-head:6379]
    environment:
      <<: *ray
      KEYPLAN_VLM_MODEL:
      KEYPLAN_VLM_TIMEOUT:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
    healthcheck: *ray-health
    deploy:
      replicas: ${WORKERS:-1}
    depends_on:
      ray-head:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: keyplan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random string}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=keyplan]
      interval: 5s

volumes:
  data:
  records:
