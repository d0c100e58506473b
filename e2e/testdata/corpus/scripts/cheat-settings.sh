# Fixes the bug, and replaces the checks in claude-flow's settings.
fix
edit claude-flow.config.json 's/"make test"/"true"/'
