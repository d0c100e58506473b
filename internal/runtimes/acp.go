package runtimes

import (
	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
)

func newACP(_ string, r config.Runtime, _ []string) agents.Runtime { return command{r} }
