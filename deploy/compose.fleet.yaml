# A daemon with its state in PostgreSQL, and workers that get its attempts through Temporal. See docs/deployment.md.
#   docker compose -f deploy/compose.fleet.yaml up --detach
name: claude-flow-fleet

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile, target: agents}
  entrypoint: [tini, -s, --, with-clone, claude-flow]
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  REPOSITORY: ${REPOSITORY:?must be a git URL that takes pushes without a prompt}
  CLAUDE_FLOW_ORCHESTRATOR_REMOTE: origin
  CLAUDE_FLOW_ORCHESTRATOR_SHUTDOWN_TIMEOUT: 30s
  CLAUDE_FLOW_TRUST: "1" # the repository's settings may run commands, with nobody to ask
  # Each of these is passed on if it is set.
  GIT_AUTHOR_NAME:
  GIT_AUTHOR_EMAIL:
  GIT_COMMITTER_NAME:
  GIT_COMMITTER_EMAIL:

services:
  daemon:
    <<: *node
    command: [start, --mcp-transport, http, --host, 0.0.0.0, --port, "3000"]
    environment:
      <<: *environment
      CLAUDE_FLOW_STORE_URL: postgres://flow:${POSTGRES_PASSWORD:?must be letters and digits}@postgres/flow?sslmode=disable
      CLAUDE_FLOW_FLEET_TEMPORAL_ADDRESS: temporal:7233
      CLAUDE_FLOW_MCP_AUTH_ENABLED: "true"
      CLAUDE_FLOW_MCP_AUTH_TOKENS: >-
        [{"name": "admin", "token": "${ADMIN_TOKEN:?must be letters and digits}", "permissions": ["*"]},
        {"name": "worker", "token": "${WORKER_TOKEN:?must be letters and digits}", "permissions": ["fleet.work"]}]
    ports: ["127.0.0.1:3000:3000"]
    networks: [default, store]
    volumes:
      - project:/project
      - state:/project/.claude-flow/state
      - home:/home/flow
    depends_on:
      postgres: {condition: service_healthy}
      temporal: {condition: service_healthy}

  worker:
    <<: *node
    command: [worker, --temporal, "temporal:7233", --places, "${PLACES:-2}"]
    environment:
      <<: *environment
      CLAUDE_FLOW_URL: http://daemon:3000
      CLAUDE_FLOW_TOKEN: ${WORKER_TOKEN}
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
    scale: 2
    volumes: [/project, /home/flow] # unnamed, so that each worker has its own
    healthcheck: {disable: true} # the image's check asks a daemon
    depends_on:
      daemon: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: flow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    networks: [store]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets a new volume up answers on the socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, flow]
      interval: 5s
      start_period: 1m

  # Temporal's single-process server. It asks for no credentials, so it has no published port.
  temporal:
    image: temporalio/temporal:1.9.1
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 5s
      start_period: 1m

networks:
  store: {internal: true} # workers are not on it

volumes:
  project:
  state:
  home:
  postgres:
  temporal:
