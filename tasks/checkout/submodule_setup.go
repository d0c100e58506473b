package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
)

// inheritSetUp tells a submodule what the set-up did in it, which is no part of the work there either.
func (t *Tree) inheritSetUp(ctx context.Context) error {
	top, prefix := t.outermost()
	t.setUpFiles = map[string]filetree.Stamp{}
	top.setUpStamp(prefix) // which reads them, after a crash
	for path, stamp := range top.setUpFiles {
		if name, inside := strings.CutPrefix(path, prefix+"/"); inside {
			t.setUpFiles[name] = stamp
		}
	}
	if len(t.setUpFiles) == 0 {
		return nil
	}
	done := setUp{map[string]bool{}, map[string]int64{}}
	untracked, err := t.untracked(ctx)
	for _, name := range untracked {
		if t.madeBySetUp(name) {
			done.Made[name] = true
		}
	}
	modified, modifiedErr := t.modified(ctx)
	for _, name := range modified {
		if file, err := filetree.Stat(filepath.Join(t.top, name)); err == nil && file.Stamp == t.setUpFiles[name] {
			done.Changed[name] = t.written(name)
		}
	}
	record, _ := json.Marshal(done)
	return errors.Join(err, modifiedErr, os.WriteFile(filepath.Join(t.private, setUpFile), record, 0o600))
}

// excludeInSubmodules is excludeForAgent in each submodule.
func (t *Tree) excludeInSubmodules(ctx context.Context) error {
	for _, s := range t.readSubmodules() {
		if isFolder, _ := t.folderAt(s.Path); !isFolder || !s.hasClone() {
			continue
		}
		sub, err := t.openSubmodule(ctx, s)
		if err == nil {
			err = sub.excludeForAgent(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
