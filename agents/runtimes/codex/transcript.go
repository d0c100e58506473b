package codex

import (
	"fmt"
	"io"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
)

func logStart(log io.Writer, item *threadItem) {
	switch item.Type {
	case shellCommand:
		driver.LogToolCall(log, "shell", item.Command)
	case mcpCall:
		driver.LogToolCall(log, "mcp__"+item.Server+"__"+item.Tool, string(item.Arguments))
	case subagentCall:
		driver.LogToolCall(log, item.Tool, item.Prompt)
	}
}

// logEnd shows what a subagent says as a tool's result.
func logEnd(log io.Writer, item *threadItem, isMain bool) {
	failed := item.Status != "completed"
	switch item.Type {
	case agentMessage:
		if isMain {
			fmt.Fprintln(log, item.Text)
		} else {
			driver.LogToolResult(log, item.Text, false)
		}
	case shellCommand:
		driver.LogToolResult(log, item.Output, failed)
	case mcpCall:
		output := item.Error.Message
		for _, block := range item.Result.Content {
			output += block.Text
		}
		driver.LogToolResult(log, output, failed)
	case fileChange:
		for _, change := range item.Changes {
			driver.LogToolCall(log, change.Kind.Type, change.Path)
		}
		if failed {
			driver.LogToolResult(log, "the change was not made", true)
		}
	case webSearch:
		driver.LogToolCall(log, "search", item.Query)
	}
}
