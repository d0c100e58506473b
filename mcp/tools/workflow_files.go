package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// WorkflowFiles reads and writes the project's workflow files.
//
// Each daemon of a shared store has a checkout of its own. So that all can run a workflow that was saved through one,
// it is saved in the store too, and each daemon copies it to its own folder once. After that it is an ordinary file.
type WorkflowFiles struct {
	DB      *store.DB
	Project project.Project
	Paths   Paths
	Trust   *trust.Guard
	// Shared turns on that exchange through the store. It is off in an offline reader, which must change nothing.
	Shared bool

	mu sync.Mutex // held to look at a workflow's file and write it
}

// workflowSource is a workflow that has been read.
type workflowSource struct {
	document any
	// file is empty for one that came in the call.
	file string
}

// read reads a workflow. A caller that may run any command gets the file as it is, and any other its last good version.
func (f *WorkflowFiles) read(ctx context.Context, file string) (workflowSource, error) {
	return f.readVersion(ctx, file, !auth.From(ctx).Can(auth.Exec))
}

// readVersion reads a workflow. With lastGood, a change that waits for a yes does not count.
func (f *WorkflowFiles) readVersion(ctx context.Context, file string, lastGood bool) (workflowSource, error) {
	path, err := f.Paths.resolve(ctx, "filePath", file)
	if err != nil {
		return workflowSource{}, err
	}
	if err := f.sync(ctx); err != nil {
		return workflowSource{}, err
	}
	if !document.HasExtension(file) {
		return workflowSource{}, fault.New(fault.Invalid, "filePath must end in .yaml, .yml or .json")
	}
	var read any
	if lastGood {
		read, path, err = f.readLastGood(file, path)
	} else {
		read, err = document.Read(path)
	}
	if fault.Is(err, fault.Unavailable) {
		return workflowSource{}, err
	} else if errors.Is(err, fs.ErrNotExist) {
		return workflowSource{}, fault.New(fault.NotFound, "there is no file %s; a relative path starts at the project root", file)
	} else if err != nil {
		return workflowSource{}, fault.New(fault.Invalid, "%v", err)
	}
	return workflowSource{read, path}, nil
}

// readLastGood reads the version in force of a file that resolves to path, and returns the path that it counts as.
func (f *WorkflowFiles) readLastGood(file, path string) (read any, _ string, err error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(f.Project.Root, file)
	}
	err = f.Trust.View(func(view trust.View) error {
		from := path
		if file = filepath.Clean(file); view.Path(file) != file { // it is guarded, and may have become a symlink to a file that is not
			from = file
		}
		if view.Check(from) != nil {
			path = from
		}
		if read, err = document.Read(view.Path(from)); errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(view.Check(from), err)
		}
		return err
	})
	return read, path, err
}

// write writes a workflow's file. It needs no yes, even while an attempt may write the root.
func (f *WorkflowFiles) write(path string, tree map[string]any) error {
	return f.Trust.Write(path, func(path string) error { return document.Write(path, tree) })
}

// save writes a workflow's file and shares it. named says that the caller chose the path, and so may replace another workflow.
func (f *WorkflowFiles) save(ctx context.Context, path string, tree map[string]any, named bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.checkReplaceable(path, tree, named); err != nil {
		return err
	}
	if err := f.write(path, tree); err != nil {
		return fault.New(fault.Invalid, "cannot save it: %v", err)
	}
	return f.share(ctx, path, tree)
}

// checkReplaceable lets a file be replaced only if it is a workflow, and the caller named it or it is the same.
func (f *WorkflowFiles) checkReplaceable(path string, tree map[string]any, named bool) error {
	was, err := document.Read(path)
	old, _ := was.(map[string]any)
	twin, _ := f.Project.Workflow(project.WorkflowName(path)) // a saved workflow of the same name, perhaps with another extension
	switch {
	case errors.Is(err, fs.ErrNotExist) && (twin == "" || !f.Project.InWorkflows(path)), reflect.DeepEqual(old, tree):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		path = twin
	case !f.Project.InWorkflows(path) && old["tasks"] == nil:
		return fault.New(fault.Conflict, "%s is not a workflow, so it is not replaced", f.Paths.relative(path))
	case named:
		return nil
	}
	return fault.New(fault.Conflict, "%s is another workflow of that name; to replace it, give that as savePath", f.Paths.relative(path))
}

// receivedFile, in the state folder, holds a received as JSON.
const receivedFile = "workflows-received.json"

// received says, for each file, when the last version that this daemon has dealt with was saved.
type received map[string]time.Time

func (f *WorkflowFiles) received() received {
	known := received{}
	data, _ := os.ReadFile(f.Project.File(receivedFile))
	_ = json.Unmarshal(data, &known) // the file is missing until a workflow has been shared
	return known
}

// share saves a workflow in the store, for the other daemons. The caller holds f.mu.
func (f *WorkflowFiles) share(ctx context.Context, path string, tree map[string]any) error {
	if !f.Shared || !f.Project.InWorkflows(path) {
		return nil
	}
	known, source := f.received(), f.Paths.relative(path)
	err := f.DB.Write(ctx, func(tx *store.Tx) error {
		known[source] = tx.Now
		return runs.Share(tx, runs.Shared{Source: source, SavedAt: tx.Now, Document: jsonrpc.Raw(tree)})
	})
	if err != nil {
		return err
	}
	return f.Project.Save(receivedFile, jsonrpc.Raw(known))
}

// sync writes the files of the workflows that other daemons have saved.
func (f *WorkflowFiles) sync(ctx context.Context) error {
	if !f.Shared {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.received()
	list, err := store.View(ctx, f.DB, runs.AllShared)
	if err != nil {
		return err
	}
	for _, w := range list {
		if known[w.Source].Equal(w.SavedAt) {
			continue
		}
		if err := f.receive(w); err != nil {
			return err
		}
		known[w.Source] = w.SavedAt
		if err := f.Project.Save(receivedFile, jsonrpc.Raw(known)); err != nil {
			return err
		}
	}
	return nil
}

// receive writes a workflow's file, unless the file has been changed since the workflow was saved: the later write wins.
func (f *WorkflowFiles) receive(w *runs.Shared) error {
	path, saved := filepath.Join(f.Project.Root, w.Source), time.Now().Add(f.DB.Until(w.SavedAt))
	if info, err := os.Stat(path); !f.Project.InWorkflows(path) || err == nil && info.ModTime().After(saved) {
		return nil
	}
	value, _ := schema.Parse(w.Document) // Parse keeps numbers exact
	tree, _ := value.(map[string]any)
	if err := f.write(path, tree); fault.Is(err, fault.Unavailable) { // it has a change that waits for a yes
		return nil
	} else if err != nil {
		return err
	}
	return fault.Wrap(os.Chtimes(path, time.Time{}, saved), "cannot date the shared workflow")
}
