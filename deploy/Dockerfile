# From the repository's root:
#   docker build -f deploy/Dockerfile -t claude-flow .
#   docker build -f deploy/Dockerfile -t claude-flow:agents --target agents .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=1 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/claude-flow ./cmd/claude-flow-fleet

FROM node:22-bookworm-slim AS node

FROM debian:bookworm-slim AS daemon
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 flow \
 && install -d -o flow -g flow /project /project/.claude-flow /project/.claude-flow/state
COPY --from=build /out/ /usr/local/bin/
COPY deploy/with-clone /usr/local/bin/
USER 1000:1000
WORKDIR /project
VOLUME /project/.claude-flow/state
EXPOSE 3000
# `docker stop` kills after ten seconds, and ending an attempt's processes can take three.
ENV CLAUDE_FLOW_ORCHESTRATOR_SHUTDOWN_TIMEOUT=5s
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s \
  CMD curl -fsS --noproxy '*' http://127.0.0.1:3000/readyz || curl -fsSk --noproxy '*' https://127.0.0.1:3000/readyz
# tini reaps the orphans of tasks, which would otherwise stay as zombies.
ENTRYPOINT ["tini", "-s", "--", "claude-flow"]
CMD ["start", "--mcp-transport", "http", "--host", "0.0.0.0", "--port", "3000"]

FROM daemon AS agents
USER root
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
 && npm install --global --ignore-scripts @anthropic-ai/claude-code@2.1.358 \
 && node /usr/local/lib/node_modules/@anthropic-ai/claude-code/install.cjs \
 && npm cache clean --force
USER 1000:1000

# The last stage is what a build without --target gives.
FROM daemon
