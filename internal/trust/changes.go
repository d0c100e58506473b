package trust

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
)

// Begin records that an attempt, named by its folder, may write the root. From then on the guarded files count as they are now.
func (g *Guard) Begin(folder string) error {
	if g == nil {
		return nil
	}
	return g.update(func(r *record) (err error) {
		if len(r.Writers) == 0 {
			err = g.snapshot(r)
		} else { // the other attempt's daemon may have another settings file
			err = g.keepAll(r, g.Files(View{g, r}))
		}
		r.Writers = append(r.Writers, folder)
		return err
	})
}

// End records that an attempt's processes are gone. The files that have changed stay guarded.
func (g *Guard) End(folder string) error {
	if g == nil {
		return nil
	}
	return g.update(func(r *record) error {
		g.noteNewWorkflows(r)
		r.Writers = slices.DeleteFunc(r.Writers, func(writer string) bool { return writer == folder })
		g.forgetUnchanged(r)
		return nil
	})
}

// Unfinished returns the folders in workDir of the attempts that have begun and not ended.
func (g *Guard) Unfinished(workDir string) (folders []string, err error) {
	err = g.View(func(v View) error {
		folders = slices.DeleteFunc(slices.Clone(v.record.Writers), func(folder string) bool { return filepath.Dir(folder) != workDir })
		return nil
	})
	return folders, err
}

// View says which version of each file is in force. In the zero value, that is the file itself.
type View struct {
	guard  *Guard
	record *record
}

// View calls read, during which no attempt begins or ends. read must not call the Guard's other methods about changes.
func (g *Guard) View(read func(View) error) error {
	if g == nil || !exists(g.file(lockFile)) {
		return read(View{g, &record{}})
	}
	return g.update(func(r *record) error { return read(View{g, r}) })
}

// good returns a file's last good version, if it is guarded. A workflow that the snapshot lacks has none.
func (v View) good(path string) (_ version, guarded bool) {
	if v.record == nil {
		return version{}, false
	}
	good, known := v.record.Good[path]
	return good, known || len(v.record.Writers) > 0 && v.guard.Project.InWorkflows(path)
}

// Path returns where to read a file from: its last good version if it is guarded, which may not exist, and otherwise itself.
func (v View) Path(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		if _, guarded := v.good(absolute); guarded {
			return v.guard.copyPath(absolute)
		}
	}
	return path
}

// Check returns an error if any of some files waits for a yes.
func (v View) Check(paths ...string) error {
	var changes Changes
	for _, path := range paths {
		if good, guarded := v.good(path); guarded && !good.isAt(path) {
			changes = append(changes, v.guard.change(path, good))
		}
	}
	return changes.Err()
}

// CheckUnchanged is View.Check for a caller that reads none of the files.
func (g *Guard) CheckUnchanged(paths ...string) error {
	if g == nil || !exists(g.file(recordFile)) {
		return nil
	}
	return g.View(func(v View) error { return v.Check(paths...) })
}

// Write makes a change of the daemon's own, which needs no yes, to a file and to its good version. It refuses a file that waits for one.
func (g *Guard) Write(path string, write func(path string) error) error {
	return g.View(func(v View) error {
		if err := v.Check(path); err != nil {
			return err
		}
		good, guarded := v.good(path)
		if err := write(path); err != nil || !guarded {
			return err
		}
		// The file is not read back, since an attempt may have written it again.
		if err := write(g.copyPath(path)); err != nil {
			return err
		}
		written, _ := readVersion(g.copyPath(path))
		v.record.Good[path] = version{Route: good.Route, Content: written.Content}
		return nil
	})
}

// Change is a file that waits for a yes.
type Change struct {
	// File is named as by Guard.Name.
	File string `json:"file"`
	// Action is added, changed or deleted.
	Action string `json:"action"`
	// LastGood is a copy of the version in force, if there is one.
	LastGood string `json:"lastGood,omitempty"`
}

func (g *Guard) change(path string, good version) Change {
	c := Change{File: g.Name(path), Action: "changed", LastGood: g.copyPath(path)}
	if good.Content == "" {
		c.Action, c.LastGood = "added", ""
	} else if !exists(path) {
		c.Action = "deleted"
	}
	return c
}

// Changes are the files that wait for a yes.
type Changes []Change

// Err says which files wait, and for what. It is nil if none does.
func (changes Changes) Err() error {
	const most = 10
	if len(changes) == 0 {
		return nil
	}
	var list []string
	for _, c := range changes[:min(most, len(changes))] {
		list = append(list, c.File+" was "+c.Action)
	}
	if len(changes) > most {
		list = append(list, fmt.Sprintf("%d more changed", len(changes)-most))
	}
	return fault.New(fault.Unavailable, "while an agent could write the project's folder, %s; that takes effect once you have read it and run `claude-flow trust`",
		strings.Join(list, ", "))
}

func (g *Guard) changes(r *record) (changes Changes) {
	g.noteNewWorkflows(r)
	for _, path := range slices.Sorted(maps.Keys(r.Good)) {
		if good := r.Good[path]; !good.isAt(path) {
			changes = append(changes, g.change(path, good))
		}
	}
	return changes
}

// Changes returns the files that wait for a yes.
func (g *Guard) Changes() (changes Changes, err error) {
	if g == nil || !exists(g.file(recordFile)) {
		return nil, nil
	}
	err = g.update(func(r *record) error {
		changes = g.changes(r)
		return nil
	})
	return changes, err
}

// Accept makes every file's present version its good one, and returns those that had changed.
func (g *Guard) Accept() (changes Changes, err error) {
	if !exists(g.file(recordFile)) {
		return nil, nil
	}
	err = g.update(func(r *record) error {
		changes = g.changes(r)
		known := slices.Collect(maps.Keys(r.Good))
		fresh := record{Good: map[string]version{}}
		if r.Good = fresh.Good; len(r.Writers) == 0 {
			return nil
		}
		if err := g.keepAll(&fresh, known); err != nil {
			return err
		}
		return g.snapshot(&fresh)
	})
	return changes, err
}

// GuardsAnyIn reports whether a path is or holds a guarded file, or a symlink on the way to one.
func (g *Guard) GuardsAnyIn(path string) bool {
	_, path = follow(path)
	return slices.ContainsFunc(slices.Concat(g.Files(View{}), g.workflows(), []string{g.Project.WorkflowsDir()}), func(file string) bool {
		links, target := follow(file)
		return slices.ContainsFunc(append(links, target), func(step string) bool { return project.Within(path, step) })
	})
}
