// Embed runs the daemon of the current folder's project inside this program, with a tool of its own, and calls that tool.
//
// Copy this file into a module of yours, and run `go mod tidy` and `go run . some words`.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator"
)

type passage struct {
	Text string `json:"text" jsonschema:"The text to count"`
}

type count struct {
	Words int `json:"words" jsonschema:"How many words it has"`
}

func countWords(_ context.Context, in passage) (count, error) {
	words := strings.Fields(in.Text)
	if len(words) == 0 {
		return count{}, &mcp.Error{Kind: "invalid", Message: "the text has no words"}
	}
	return count{len(words)}, nil
}

func run(ctx context.Context, text string) error {
	daemon, err := orchestrator.Open(ctx, orchestrator.Options{
		Tools: []orchestrator.Tool{orchestrator.NewTool("words/count", "Count the words of a text.", countWords)},
		Log:   io.Discard,
	})
	if err != nil {
		return err
	}
	defer daemon.Close(ctx)

	var result count
	if err := daemon.Client().Call(ctx, "words/count", passage{text}, &result); err != nil {
		return err
	}
	fmt.Println(result.Words, "words")
	return nil
}

func main() {
	if err := run(context.Background(), strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}
