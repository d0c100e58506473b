package tools

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/flow"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Each daemon of a shared store has a checkout of its own. So that any can run what workflow/create has saved through
// another, that goes into the store too, and each writes it to its own folder once. After that it is a file like any other.

// receivedFile holds the number of the last one that this daemon has written.
const receivedFile = "workflows-received"

func (k *Kit) shareWorkflow(ctx context.Context, path string, tree map[string]any) error {
	if !k.DB.Shared() || !k.Project.Saved(path) {
		return nil
	}
	return k.DB.Write(ctx, func(tx *store.Tx) error {
		return flow.Share(tx, flow.Shared{Source: k.relative(path), Document: jsonrpc.Raw(tree)})
	})
}

func (k *Kit) receiveWorkflows(ctx context.Context) error {
	if k.Dispatcher == nil || !k.DB.Shared() { // with no daemon, nothing is changed
		return nil
	}
	k.saving.Lock()
	defer k.saving.Unlock()
	text, _ := os.ReadFile(k.Project.File(receivedFile)) // there is none before the first
	last, _ := strconv.ParseInt(string(text), 10, 64)
	list, err := store.View(ctx, k.DB, func(tx *store.Tx) ([]*flow.Shared, error) { return flow.SharedSince(tx, last) })
	for _, w := range list {
		if path := filepath.Join(k.Project.Root, w.Source); err == nil && k.Project.Saved(path) {
			value, _ := schema.Parse(w.Document) // which keeps its numbers exact
			tree, _ := value.(map[string]any)
			err = document.Write(path, tree)
		}
		if err == nil {
			err = k.Project.Save(receivedFile, []byte(strconv.FormatInt(w.Seq, 10)))
		}
	}
	return err
}
