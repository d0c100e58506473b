package tools

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// Each daemon of a shared store has a checkout of its own. So that any can run what workflow/create has saved through
// another, that goes into the store too, and each writes it to its own folder once. After that it is a file like any other.

// receivedFile holds a received.
const receivedFile = "workflows-received.json"

// received says, for each file, when the last version that this daemon has dealt with was saved.
type received map[string]time.Time

func (k *Kit) received() received {
	known := received{}
	data, _ := os.ReadFile(k.Project.File(receivedFile))
	_ = json.Unmarshal(data, &known) // there is none before the first
	return known
}

// shareWorkflow is for a caller that holds k.saving.
func (k *Kit) shareWorkflow(ctx context.Context, path string, tree map[string]any) error {
	if !k.DB.Shared() || !k.Project.InWorkflows(path) {
		return nil
	}
	known, source := k.received(), k.relative(path)
	err := k.DB.Write(ctx, func(tx *store.Tx) error {
		known[source] = tx.Now
		return runs.Share(tx, runs.Shared{Source: source, SavedAt: tx.Now, Document: jsonrpc.Raw(tree)})
	})
	if err != nil {
		return err
	}
	return k.Project.Save(receivedFile, jsonrpc.Raw(known))
}

func (k *Kit) receiveWorkflows(ctx context.Context) error {
	if k.Dispatcher == nil || !k.DB.Shared() { // with no daemon, nothing is changed
		return nil
	}
	k.saving.Lock()
	defer k.saving.Unlock()
	known := k.received()
	list, err := store.View(ctx, k.DB, runs.AllShared)
	for _, w := range list {
		if err == nil && !known[w.Source].Equal(w.SavedAt) {
			if err = k.receive(w); err == nil {
				known[w.Source] = w.SavedAt
				err = k.Project.Save(receivedFile, jsonrpc.Raw(known))
			}
		}
	}
	return err
}

// receive writes a workflow's file, unless that has been changed since. As in one folder, the later write stands.
func (k *Kit) receive(w *runs.Shared) error {
	path, saved := filepath.Join(k.Project.Root, w.Source), time.Now().Add(k.DB.Until(w.SavedAt))
	if info, err := os.Stat(path); !k.Project.InWorkflows(path) || err == nil && info.ModTime().After(saved) {
		return nil
	}
	value, _ := schema.Parse(w.Document) // which keeps its numbers exact
	tree, _ := value.(map[string]any)
	if err := document.Write(path, tree); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, saved)
}
