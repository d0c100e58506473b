// Package terminal runs callers' commands, one at a time or in a shell that lives on between them.
//
// A Terminal is a shell on a PTY, whose single stream does not show where a command ends. So the shell is made to
// print a random marker before and after each command, with its exit status. Start at Pool, and then Terminal.Run.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// maxOutput is what a result keeps of each stream.
const maxOutput = 64 << 10

// Pool holds the open terminals.
type Pool struct {
	dir string

	mu      sync.Mutex // guards the fields below
	open    map[string]*Terminal
	opening int
	running int
}

// NewPool returns an empty Pool. It makes a folder in dir for each terminal and command, by which their processes are tracked.
func NewPool(dir string) *Pool { return &Pool{dir: dir, open: map[string]*Terminal{}} }

// Run runs one command outside any terminal, unless limit of them are running. Nothing that it starts outlives it.
func (p *Pool) Run(ctx context.Context, c proc.Command, limit int) (proc.Result, error) {
	p.mu.Lock()
	p.running++
	full := p.running > limit
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running--
	}()
	if full {
		return proc.Result{}, fault.New(fault.Unavailable, "%d commands are running, which is terminal.poolSize; wait for one, or create a task, which queues", limit)
	}
	owner, release, err := proc.MakeOwner(filepath.Join(p.dir, store.NewID("exec")))
	if err != nil {
		return proc.Result{}, fault.Wrap(err, "cannot run the command")
	}
	defer release()
	result, err := proc.Capture(owner.Context(ctx), c, maxOutput, io.Discard)
	if err != nil {
		return result, fault.New(fault.Invalid, "cannot run the command: %v; with args, command is only the program", err)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return result, ctx.Err()
	}
	return result, nil
}

// Open starts a shell on a new terminal, unless limit of them are open.
func (p *Pool) Open(ctx context.Context, shell proc.Command, limit int) (*Terminal, error) {
	p.mu.Lock()
	if len(p.open)+p.opening >= limit {
		p.mu.Unlock()
		return nil, fault.New(fault.Unavailable, "%d terminals are open, which is terminal.poolSize; end one with terminal/close", limit)
	}
	p.opening++
	p.mu.Unlock()

	t, err := p.start(ctx, shell)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opening--
	if err != nil {
		return nil, err
	}
	p.open[t.info.ID] = t
	go func() {
		<-t.ended
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, t.info.ID)
	}()
	return t, nil
}

func (p *Pool) all() []*Terminal {
	p.mu.Lock()
	defer p.mu.Unlock()
	living := slices.DeleteFunc(slices.Collect(maps.Values(p.open)), (*Terminal).HasEnded)
	slices.SortFunc(living, func(a, b *Terminal) int { return cmp.Compare(a.info.ID, b.info.ID) })
	return living
}

// List describes the open terminals, oldest first.
func (p *Pool) List() []Info {
	list := []Info{}
	for _, t := range p.all() {
		list = append(list, t.Info())
	}
	return list
}

// Get returns the terminal whose id is ref, or ends with ref.
func (p *Pool) Get(ref string) (*Terminal, error) {
	matches := slices.DeleteFunc(p.all(), func(t *Terminal) bool { return !store.MatchesShortID(t.info.ID, ref) })
	if len(matches) != 1 {
		return nil, fault.New(fault.NotFound, "there is no open terminal %q; one closes when its shell exits or the daemon stops, and terminal/list shows the rest", text.FirstLine(ref, 80))
	}
	return matches[0], nil
}

// Close ends every terminal.
func (p *Pool) Close() {
	var closing sync.WaitGroup
	for _, t := range p.all() {
		closing.Go(t.Close)
	}
	closing.Wait()
}
