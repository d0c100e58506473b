package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// record is the content of recordFile, which exists only while something is guarded.
type record struct {
	// Writers are the folders of the attempts that may write the root. One that a crash cut off stays until its processes are gone.
	Writers []string `json:"writers"`
	// Good has the last good version of files, by path: of all while there are Writers, and afterwards of those that changed.
	Good map[string]version `json:"good"`
}

func (g *Guard) lock() (unlock func(), err error) {
	if err := os.MkdirAll(g.Dir(), 0o700); err != nil {
		return nil, err
	}
	g.locking.Lock()
	lock := flock.New(g.file(lockFile))
	if err := lock.Lock(); err != nil {
		g.locking.Unlock()
		return nil, err
	}
	return func() {
		_ = lock.Unlock() // the lock goes with the process in any case
		g.locking.Unlock()
	}, nil
}

// update calls change with the record, which no other process can use meanwhile, and saves what it did.
func (g *Guard) update(change func(*record) error) error {
	unlock, err := g.lock()
	if err != nil {
		return fault.Wrap(err, "cannot lock the record of the project's settings")
	}
	defer unlock()
	r := record{Good: map[string]version{}}
	before, err := os.ReadFile(g.file(recordFile))
	if err == nil {
		err = json.Unmarshal(before, &r)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot tell which settings an agent changed (%w); read them all, and then delete %s", err, g.file(recordFile))
	}
	g.forgetUnchanged(&r)
	if err := change(&r); err != nil {
		return err
	}
	return fault.Wrap(g.save(r, before), "cannot save the record of the project's settings")
}

func (g *Guard) save(r record, before []byte) error {
	after, err := json.Marshal(r)
	switch empty := len(r.Writers)+len(r.Good) == 0; {
	case err != nil, empty && before == nil, slices.Equal(after, before):
		return err
	case empty:
		err = os.Remove(g.file(recordFile))
	default:
		err = replace(g.file(recordFile), after)
	}
	if err != nil {
		return err
	}
	return g.removeUnusedCopies(r) // last, or a crash would leave a record without its copies
}

func (g *Guard) removeUnusedCopies(r record) (err error) {
	used := map[string]bool{}
	for path, good := range r.Good {
		used[digest(path)] = good.Content != ""
	}
	entries, _ := os.ReadDir(g.file(copiesDir)) // the folder need not exist
	for _, entry := range entries {
		if !used[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(g.file(copiesDir), entry.Name())))
		}
	}
	return err
}

// forgetUnchanged stops guarding the files that have their good version, once no attempt can write them.
func (g *Guard) forgetUnchanged(r *record) {
	if len(r.Writers) == 0 {
		maps.DeleteFunc(r.Good, func(path string, good version) bool { return good.isAt(path) })
	}
}

// keepAll makes the present version the good one of each file that has none.
func (g *Guard) keepAll(r *record, paths []string) error {
	for _, path := range paths {
		if _, known := r.Good[path]; known {
			continue
		}
		v, err := g.keep(path)
		if err == nil && g.Distrusts(path) {
			err = g.pinDistrust(path)
		}
		if err != nil {
			return fault.Wrap(err, "cannot keep a copy of %s", g.Name(path))
		}
		r.Good[path] = v
	}
	return nil
}

// snapshot keeps every guarded file, while the record has no Writers.
func (g *Guard) snapshot(r *record) error {
	workflows := g.workflows()
	for _, path := range workflows { // a schedule names the file that a symlink leads to
		if links, target := follow(path); len(links) > 0 {
			workflows = append(workflows, target)
		}
	}
	return g.keepAll(r, append(g.Files(View{g, r}), workflows...))
}

func (g *Guard) workflows() (paths []string) {
	entries, _ := os.ReadDir(g.Project.WorkflowsDir()) // the folder need not exist
	for _, entry := range entries {
		if document.HasExtension(entry.Name()) {
			paths = append(paths, filepath.Join(g.Project.WorkflowsDir(), entry.Name()))
		}
	}
	return paths
}

// noteNewWorkflows records that the workflows which have appeared since the snapshot have no good version.
func (g *Guard) noteNewWorkflows(r *record) {
	if len(r.Writers) == 0 {
		return
	}
	for _, path := range g.workflows() {
		if _, known := r.Good[path]; !known {
			r.Good[path] = version{}
		}
	}
}
