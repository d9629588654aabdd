# Prefect on http://127.0.0.1:4200 and MLflow on http://127.0.0.1:5000, each with the user `admin`.
# Put the four secrets that are marked `:?` in a file .env first. docs/operating.md has the steps.
name: holdsup

x-holdsup: &holdsup
  build:
    context: .
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped

x-private: &private
  DO_NOT_TRACK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"

# Both drivers read PGPASSWORD, so the password is in no URL and may hold any character.
x-database: &database
  PGPASSWORD: ${HOLDSUP_POSTGRES_PASSWORD:?set it in .env}

x-client: &client
  HOLDSUP_HOME: /state
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${HOLDSUP_PREFECT_PASSWORD:?set it in .env}

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 5
  start_period: 180s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: holdsup
      POSTGRES_PASSWORD: ${HOLDSUP_POSTGRES_PASSWORD:?set it in .env}
    configs:
      - source: databases
        target: /docker-entrypoint-initdb.d/databases.sql
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *patience
      # Over TCP, since the server that runs the first-start script listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=holdsup]

  prefect:
    <<: *holdsup
    command: [prefect, server, start, --host=0.0.0.0, --port=4200]
    environment:
      <<: [*private, *database]
      PREFECT_HOME: /state/prefect-server
      PREFECT_SERVER_API_AUTH_STRING: admin:${HOLDSUP_PREFECT_PASSWORD:?set it in .env}
      PREFECT_API_AUTH_STRING: admin:${HOLDSUP_PREFECT_PASSWORD:?set it in .env}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://holdsup@postgres:5432/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /state/prefect-server/ui
      PREFECT_UI_URL: http://127.0.0.1:4200
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]

  mlflow:
    <<: *holdsup
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --app-name=basic-auth
      - --backend-store-uri=postgresql+psycopg://holdsup@postgres:5432/mlflow
      - --artifacts-destination=/artifacts
      # This replaces the defaults. Without the first, the worker gets 403 while /health passes.
      - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
    environment:
      <<: [*private, *database]
      MLFLOW_AUTH_ADMIN_PASSWORD: ${HOLDSUP_MLFLOW_PASSWORD:?set it in .env, to 12 characters or more}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${HOLDSUP_MLFLOW_SECRET_KEY:?set it in .env}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    configs:
      - source: mlflow-auth
        target: /etc/mlflow-auth.ini
    volumes:
      - artifacts:/artifacts
    ports:
      - 127.0.0.1:5000:5000
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  worker:
    <<: *holdsup
    # Runs that a crash left open are found by the name of their machine.
    hostname: worker
    command: [python, -m, holdsup.deployments.worker, --pool=holdsup, /data]
    environment:
      <<: [*private, *client]
      HOLDSUP_DB_PASSWORD: ${HOLDSUP_DB_PASSWORD:-}
      HOLDSUP_MLFLOW_UI: http://127.0.0.1:5000
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${HOLDSUP_MLFLOW_PASSWORD:?set it in .env, to 12 characters or more}
      PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL: INFO
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
    volumes:
      - state:/state
      - ${HOLDSUP_DATA:-./data}:/data:ro
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

  # Dask asks for no password, so it publishes no port. A study uses it as `runner: tcp://dask-scheduler:8786`.
  dask-scheduler:
    <<: *holdsup
    profiles: [dask]
    command: [dask, scheduler, --host=0.0.0.0, --port=8786, --no-dashboard, --dashboard-address=127.0.0.1:8787]
    environment:
      <<: *private
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  dask-worker:
    <<: *holdsup
    profiles: [dask]
    command:
      - dask
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=1
      # Dask's default is one core's share of the memory, which a large table exceeds.
      - --memory-limit=0
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8790
    environment:
      <<: [*private, *client]
    volumes:
      - state:/state
    deploy:
      replicas: 2
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]

configs:
  databases:
    content: |
      CREATE DATABASE prefect;
      CREATE DATABASE mlflow;
      CREATE DATABASE mlflow_users;
  mlflow-auth:
    content: |
      [mlflow]
      admin_username = admin
      default_permission = READ
      database_uri = postgresql+psycopg://holdsup@postgres:5432/mlflow_users
      auth_cache_ttl_seconds = 60

volumes:
  postgres:
  artifacts:
  state:
