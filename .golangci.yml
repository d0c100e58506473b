version: "2"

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
      - path: ^mcp/ # 2026-07-28 deprecates logging, sampling and roots, which the earlier revisions still have
        text: SA1019.*SEP-2577
  settings:
    errcheck:
      exclude-functions:
        - (*os.Process).Release
        - (*database/sql.Tx).Rollback
    depguard:
      # The floors of docs/architecture.md. Each rule denies a floor to itself and to those below it.
      rules:
        floor-1:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/events$
            - pkg: github.com/claudeflow/claude-flow/internal/auth$
            - pkg: github.com/claudeflow/claude-flow/internal/endpoint$
            - pkg: github.com/claudeflow/claude-flow/internal/budget$
            - pkg: github.com/claudeflow/claude-flow/internal/workspace$
        floor-2:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup}/*.go"
            - "**/{tasks,memory}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/tasks$
            - pkg: github.com/claudeflow/claude-flow/memory$
            - pkg: github.com/claudeflow/claude-flow/internal/audit$
            - pkg: github.com/claudeflow/claude-flow/internal/terminal$
            - pkg: github.com/claudeflow/claude-flow/internal/health$
            - pkg: github.com/claudeflow/claude-flow/internal/extras$
            - pkg: github.com/claudeflow/claude-flow/internal/bridge$
            - pkg: github.com/claudeflow/claude-flow/internal/launch$
            - pkg: github.com/claudeflow/claude-flow/internal/toollint$
            - pkg: github.com/claudeflow/claude-flow/internal/hooks$
            - pkg: github.com/claudeflow/claude-flow/internal/approvals$
            - pkg: github.com/claudeflow/claude-flow/internal/setup$
        floor-3:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention}/*.go"
            - "**/{tasks,memory,agents}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/agents$
            - pkg: github.com/claudeflow/claude-flow/internal/dashboard$
            - pkg: github.com/claudeflow/claude-flow/internal/retention$
        floor-4:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call}/*.go"
            - "**/{tasks,memory,agents,workflows}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/workflows$
            - pkg: github.com/claudeflow/claude-flow/internal/attempt$
            - pkg: github.com/claudeflow/claude-flow/internal/intake$
            - pkg: github.com/claudeflow/claude-flow/internal/runtimes$
            - pkg: github.com/claudeflow/claude-flow/internal/call$
        floor-5:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call,lifecycle,custom}/*.go"
            - "**/{tasks,memory,agents,workflows,mcp}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/lifecycle$
            - pkg: github.com/claudeflow/claude-flow/internal/custom$
            - pkg: github.com/claudeflow/claude-flow/mcp$
        floor-6:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call,lifecycle,custom,dispatch,scheduler,gateway}/*.go"
            - "**/{tasks,memory,agents,workflows,mcp}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/dispatch$
            - pkg: github.com/claudeflow/claude-flow/internal/scheduler$
            - pkg: github.com/claudeflow/claude-flow/internal/gateway$
        floor-7:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call,lifecycle,custom,dispatch,scheduler,gateway,tools}/*.go"
            - "**/{tasks,memory,agents,workflows,mcp}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/tools$
        floor-8:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call,lifecycle,custom,dispatch,scheduler,gateway,tools}/*.go"
            - "**/{tasks,memory,agents,workflows,mcp,orchestrator}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/orchestrator$
        floor-9:
          list-mode: lax
          files:
            - "**/internal/{store,config,proc,project,schema,jsonrpc,fault,text,document,secret,idle,version,metrics,tasklog,policy,events,budget,workspace,auth,endpoint,audit,terminal,health,extras,bridge,launch,toollint,hooks,approvals,setup,dashboard,retention,attempt,intake,runtimes,call,lifecycle,custom,dispatch,scheduler,gateway,tools,cli}/*.go"
            - "**/{tasks,memory,agents,workflows,mcp,orchestrator}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/cli$
        tests-only:
          list-mode: lax
          files:
            - "!$test"
            - "!**/storetest/*.go"
          deny:
            - pkg: github.com/claudeflow/claude-flow/internal/testkit

formatters:
  enable:
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/claudeflow/claude-flow
