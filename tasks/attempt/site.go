package attempt

import (
	"context"
	"io"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Site is a machine's part in its attempts: a daemon's, or a worker's. Set its exported fields first.
type Site struct {
	Project  project.Project
	Repo     *checkout.Repo
	Settings *config.Live
	// Driver returns a runtime by its name.
	Driver func(name string, outranking ...map[string]string) agents.Runtime
	// Environ is the process's environment, and URL is where attempts call the daemon.
	Environ []string
	URL     string

	// busy has, by task, a channel that is closed when the order in hand has ended.
	busy sync.Map
}

// Folder returns the path of an order's private folder.
func (site *Site) Folder(name string) string { return filepath.Join(site.Project.Work(), name) }

// Do carries out an order. If ctx ends, that is interrupted with ctx's cause as the reason. None of its processes is left when Do returns.
func (site *Site) Do(ctx context.Context, o Order, ledger Ledger, transcript io.Writer, log *zap.Logger) Report {
	defer site.turn(o.Task.ID)()
	settings := site.Settings.Get()
	s := spec{
		Order: o, Ledger: ledger, Log: transcript, URL: site.URL, Dir: o.WorkDir, TempDir: site.Folder(o.Folder),
		Env:     proc.With(settings.Inherited(site.Environ), o.AgentEnv, o.TaskEnv),
		Secrets: append(settings.Hidden(), secret.In(site.Environ)...),
	}
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(site.Project.Root, s.Dir)
	}
	if o.Agent != nil {
		s.runtime = site.Driver(o.Agent.Runtime, o.AgentEnv, o.TaskEnv)
	}
	if w := o.Worktree; w != nil {
		w.Repo, w.subdir = site.Repo, site.Repo.Subdir(s.Dir)
	}
	switch o.Phase {
	case Merge:
		report := s.merge(ctx)
		if report.Changes != nil {
			log.Info("merged", zap.String("into", o.Worktree.Base.Name))
		}
		return report
	case Push:
		return s.push(ctx)
	}
	log.Info("attempt started")
	result := s.attempt(ctx)
	if result.Error != nil {
		log.Info("attempt failed", zap.String("kind", string(result.Error.Kind)))
	} else {
		log.Info("attempt succeeded")
	}
	return Report{Result: result}
}

// turn waits for an attempt at the same task that has lost its lease and is still ending, since both would use one worktree.
func (site *Site) turn(taskID string) (end func()) {
	mine := make(chan struct{})
	if earlier, ok := site.busy.Swap(taskID, mine); ok {
		<-earlier.(chan struct{})
	}
	return func() {
		site.busy.CompareAndDelete(taskID, mine)
		close(mine)
	}
}
