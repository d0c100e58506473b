# One daemon, with SQLite and Claude Code, for a folder of the host. See docs/deployment.md.
#   PROJECT=~/my-project docker compose -f deploy/compose.yaml up --detach
name: claude-flow

services:
  daemon:
    build: {context: .., dockerfile: deploy/Dockerfile, target: agents}
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      CLAUDE_FLOW_ORCHESTRATOR_SHUTDOWN_TIMEOUT: 30s
      CLAUDE_FLOW_TRUST: "1" # the project's settings may run commands, with nobody to ask
      # Each of these is passed on if it is set.
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
      GIT_AUTHOR_NAME:
      GIT_AUTHOR_EMAIL:
      GIT_COMMITTER_NAME:
      GIT_COMMITTER_EMAIL:
    volumes:
      - ${PROJECT:?must be the absolute path of the project}:/project
      - state:/project/.claude-flow/state
      - home:/home/flow # logins, agents' conversations and worktrees
    stop_grace_period: 45s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  state:
  home:
