package orchestrator_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/orchestrator"
	"github.com/claudeflow/claude-flow/tasks"
)

type greeting struct {
	Name string `json:"name" jsonschema:"Whom to greet"`
}

type reply struct {
	Text string `json:"text" jsonschema:"The greeting"`
}

// A program embeds the daemon, adds a tool and a runtime, and runs a task that the daemon then checks.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	greet := orchestrator.NewTool("greetings/make", "Greet someone by name.", func(_ context.Context, in greeting) (reply, error) {
		return reply{"Hello, " + in.Name}, nil
	})
	scribe := agents.RuntimeFunc(func(_ context.Context, job agents.Job) (agents.Result, error) {
		err := os.WriteFile(filepath.Join(job.Dir, "note.txt"), []byte(job.Prompt), 0o644)
		return agents.Result{Text: "I wrote it down."}, err
	})
	daemon, err := orchestrator.Open(ctx, orchestrator.Options{
		Dir:      dir,
		Tools:    []orchestrator.Tool{greet},
		Runtimes: map[string]agents.Runtime{"scribe": scribe},
		Log:      io.Discard,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer daemon.Close(ctx)
	client := daemon.Client()

	var hello reply
	if err := client.Call(ctx, "greetings/make", greeting{"Ada"}, &hello); err != nil {
		log.Fatal(err)
	}
	fmt.Println(hello.Text)

	var result struct {
		Task tasks.Task `json:"task"`
	}
	spec := tasks.Spec{Type: "note", Description: hello.Text, Options: tasks.Options{
		Runtime: "scribe",
		Verify:  []string{"grep -q Ada note.txt"},
	}}
	err = client.Call(ctx, "tasks/create", spec, &result)
	for err == nil && !result.Task.Status.Ended() {
		err = client.Call(ctx, "tasks/wait", map[string]string{"taskId": result.Task.ID}, &result)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Task.Status, result.Task.Verified, result.Task.Output.Text)

	// Output:
	// Hello, Ada
	// completed true I wrote it down.
}

// A client follows events as they happen.
func ExampleOrchestrator_Client() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	daemon, err := orchestrator.Open(ctx, orchestrator.Options{Dir: dir, Log: io.Discard})
	if err != nil {
		log.Fatal(err)
	}
	defer daemon.Close(ctx)

	events, err := daemon.Client().Subscribe(ctx, "task:started", "task:completed")
	if err != nil {
		log.Fatal(err)
	}
	defer events.Close()
	spec := tasks.Spec{Type: "build", Description: "Do nothing", Options: tasks.Options{Command: "true"}}
	if err := daemon.Client().Call(ctx, "tasks/create", spec, nil); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		event, err := events.Next()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type)
	}

	// Output:
	// task:started
	// task:completed
}
