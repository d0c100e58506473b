package runtimes

import (
	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
)

func newCodex(r config.Runtime, _ []string) agents.Runtime { return command{r} }
