version: "2"

run:
  build-tags:
    - installed

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing
    rules:
      - path: ^mcp/server/ # 2026-07-28 deprecates logging, sampling and roots, which the earlier revisions still have
        text: SA1019.*SEP-2577
  settings:
    errcheck:
      exclude-functions:
        - (*os.Process).Release
        - (*database/sql.Tx).Rollback
    depguard:
      rules:
        tests-only:
          list-mode: lax
          files:
            - "!$test"
            - "!**/storetest/*.go"
            - "!**/runtimetest/*.go"
            - "!**/forgetest/*.go"
            - "!**/otlptest/*.go"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/testkit

formatters:
  enable:
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/claudeflow/claude-flow
