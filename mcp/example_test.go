package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// A program leaves a note for the agents of a daemon that `claude-flow start` runs, and starts a saved workflow.
func ExampleClient_Call() {
	ctx := context.Background()
	client, err := mcp.NewClient("http://localhost:3000", os.Getenv("CLAUDE_FLOW_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	note := memory.Spec{Content: "The staging server is down until Monday.", TTL: tasks.Duration(72 * time.Hour)}
	if err := client.Call(ctx, "memory/store", note, nil); err != nil {
		log.Fatal(err)
	}

	var started struct {
		Run workflows.Run `json:"run"`
	}
	err = client.Call(ctx, "workflow/execute", map[string]string{"name": "nightly"}, &started)
	if refusal, ok := errors.AsType[*mcp.Error](err); ok && refusal.Kind == "not_found" {
		fmt.Println("there is no such workflow")
	} else if err != nil {
		log.Fatal(err)
	} else {
		fmt.Println(started.Run.ID, started.Run.Status)
	}
}
