// Package setupcache runs the set-up commands of a checkout, and reuses what a command made for as long as all that it depends on is unchanged.
//
// What one command made is a layer: a file in the cache, which no sandbox can reach. Start at Cache.Run. inputs.go says when a layer is reused.
package setupcache

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/filetree"
)

// Cache holds the layers of one project.
type Cache struct {
	Dir string
	// running has a channel for each command that is being recorded, which is closed afterwards.
	running sync.Map
}

// Job is the set-up of one checkout, which has just the files of its commit.
type Job struct {
	Lines []string
	// Run runs a line, and leaves none of its processes.
	Run func(line string) error
	// Key stands for the environment that the lines run in. If it is empty, all are run, and none is recorded.
	Key string

	// Top is the checkout. Its name must be unlike any other text, since it is replaced in files that move to another checkout.
	Top string
	// Subdir is the path from Top to where the lines run, and Root is the user's own copy of that folder.
	Subdir, Root string
	// Versions has a text for each file that git tracks, which differs if the file does. Submodules has the same for each submodule.
	Versions, Submodules map[string]string
	// IsBase says that the checkout has no agent's work.
	IsBase bool
	// Spare has what earlier set-ups put in this checkout.
	Spare *Spare
	Log   io.Writer
}

// setUp is a Job under way.
type setUp struct {
	Job
	cache *Cache
	// key also stands for the manifests, and for the layers so far.
	key string
	// pending are the layers whose files have yet to be put in place. They go in together, since a later one may add to an earlier one's folder.
	pending []*layer
	// made has all that the lines so far have made or changed. Those of a line that runs every time are also volatile.
	made     map[string]Placed
	volatile map[string]bool
}

// Run runs or restores each line in turn, until one fails. It returns the files and folders that they made or changed, even then.
func (c *Cache) Run(ctx context.Context, job Job) (made map[string]filetree.Stamp, err error) {
	s := &setUp{Job: job, cache: c, key: digest(job.Key, job.Subdir, versionsOf(job.Versions, isManifest)), made: map[string]Placed{}, volatile: map[string]bool{}}
	defer s.closePending()
	for i := 0; i < len(job.Lines) && err == nil; i++ {
		err = s.do(ctx, job.Lines[i])
	}
	if err == nil {
		err = s.placePending()
	}
	made = map[string]filetree.Stamp{}
	for name, file := range s.made {
		made[name] = file.Stamp
	}
	if resetErr := job.Spare.reset(s.made); err == nil {
		err = resetErr
	}
	if tickErr := filetree.AwaitTick(job.Spare.dir()); err == nil {
		err = tickErr
	}
	return made, err
}

func (s *setUp) do(ctx context.Context, line string) error {
	if _, certain := s.outsideFiles(line, nil); s.Key == "" || !certain {
		return s.runEveryTime(line)
	}
	found := s.find(line)
	if found == nil {
		done, waited := s.takeTurn(ctx, line)
		defer done()
		if waited {
			found = s.find(line)
		}
	}
	switch {
	case found == nil:
		return s.runAndRecord(line)
	case found.EveryTime:
		found.close()
		return s.runEveryTime(line)
	}
	fmt.Fprintf(s.Log, "setup: %s (not run again, since what it depends on is unchanged)\n", line)
	s.pending, s.key = append(s.pending, found), digest(s.key, found.Digest)
	return nil
}

// takeTurn waits for another checkout of the same files that is running the line, so that tasks which start together install once.
func (s *setUp) takeTurn(ctx context.Context, line string) (done func(), waited bool) {
	key, mine := digest(s.key, line, versionsOf(s.Versions, func(string) bool { return true })), make(chan struct{})
	other, taken := s.cache.running.LoadOrStore(key, mine)
	if !taken {
		return func() {
			s.cache.running.Delete(key)
			close(mine)
		}, false
	}
	select {
	case <-other.(chan struct{}):
	case <-ctx.Done():
	}
	return func() {}, true
}

// change is what a line did to the checkout.
type change struct {
	before, after filetree.Listing
	// names are those that it made, changed or deleted, in order.
	names []string
}

// run runs a line on the files of the lines before it. prepare may update the listing that the result is compared with.
func (s *setUp) run(line string, prepare func(filetree.Listing) error) (c change, err error) {
	if err := s.placePending(); err != nil {
		return c, err
	}
	if c.before, err = s.list(); err != nil {
		return c, err
	}
	if prepare != nil {
		if err := prepare(c.before); err != nil {
			return c, err
		}
	}
	if err := filetree.AwaitTick(s.Spare.dir()); err != nil {
		return c, err
	}
	fmt.Fprintf(s.Log, "setup: %s\n", line)
	failure := s.Run(line)
	if c.after, err = s.list(); err != nil && failure == nil {
		return c, fmt.Errorf("cannot list what the set-up made: %w", err)
	}
	for name, e := range c.after {
		if old, existed := c.before[name]; name != "." && (!existed || old.Stamp != e.Stamp) {
			c.names, s.made[name] = append(c.names, name), Placed{Stamp: e.Stamp}
		}
	}
	for name := range c.before {
		if _, exists := c.after[name]; !exists {
			c.names = append(c.names, name)
			delete(s.made, name)
		}
	}
	slices.Sort(c.names)
	return c, failure
}

func (s *setUp) runEveryTime(line string) error {
	c, err := s.run(line, nil)
	s.markVolatile(c)
	return err
}

func (s *setUp) markVolatile(c change) {
	for _, name := range c.names {
		s.volatile[name] = true
	}
}

// recordsReads is a variable so that a test can stand in for another file system.
var recordsReads = filetree.RecordsReads

func (s *setUp) runAndRecord(line string) error {
	seesReads := recordsReads(s.Spare.dir())
	c, err := s.run(line, func(files filetree.Listing) (err error) {
		for _, name := range slices.Collect(maps.Keys(files)) {
			if s.watches(name) && err == nil {
				files[name], err = filetree.ExpectRead(filepath.Join(s.Top, name))
				if _, made := s.made[name]; made {
					s.made[name] = Placed{Stamp: files[name].Stamp}
				}
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	l := &layer{record: s.dependencies(line, c, seesReads)}
	if err := s.store(line, l, c); err != nil { // the set-up itself has worked
		fmt.Fprintf(s.Log, "cannot keep what that made for later tasks: %v\n", err)
		l.EveryTime = true
	}
	if l.EveryTime {
		l.close()
		s.markVolatile(c)
		return nil
	}
	for _, file := range l.Outputs {
		// A package manager may have linked a file to its cache, where a change would reach other checkouts. Placing the layer copies it.
		if e, exists := c.after[file.Name]; exists && !e.Linked {
			s.made[file.Name] = Placed{e.Stamp, s.sourceOf(l, file)}
		}
		delete(s.volatile, file.Name)
	}
	s.pending, s.key = append(s.pending, l), digest(s.key, l.Digest)
	return nil
}

// watches reports whether it matters if a line reads a file. All that earlier layers made is in the key already.
func (s *setUp) watches(name string) bool {
	_, made := s.made[name]
	return !made || s.volatile[name]
}

func (s *setUp) list() (filetree.Listing, error) {
	return filetree.List(s.Top, func(name string) bool {
		dir, isGit := strings.CutSuffix(name, "/.git")
		return name == ".git" || isGit && s.Submodules[dir] != ""
	})
}
