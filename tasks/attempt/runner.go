package attempt

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Runner runs attempts on this machine, for a daemon or a worker. Set its exported fields first.
type Runner struct {
	Project  project.Project
	Repo     *checkout.Repo
	Settings *config.Live
	Trust    *trust.Guard
	// Driver returns a runtime by its name. The overrides outrank the variables in the runtime's settings.
	Driver func(name string, overrides ...map[string]string) agents.Runtime
	// Logs takes the logs of requests that are not Distributed. A worker gets none of those.
	Logs logs.Folder
	// Environ is the process's environment, and URL is where attempts call the daemon.
	Environ []string
	URL     string

	// running has, by task, a channel that is closed when the latest attempt has ended.
	running sync.Map
	ports   ports
	runs    verify.Cache
	prepare sync.Once
}

// Folder returns the path of a request's private folder.
func (r *Runner) Folder(name string) string { return filepath.Join(r.Project.WorkDir(), name) }

// RunAndReport runs a request, and gives host its outcome once none of its processes is left.
// If ctx ends, the attempt is interrupted with ctx's cause as the reason. Its log and outcome are sent again until reporting ends.
// The request and the outcome are large, so copies of them here would grow the stack of each running attempt.
func (r *Runner) RunAndReport(ctx, reporting context.Context, request *Request, host Host, log *zap.Logger) {
	transcript := r.openTranscript(reporting, request, host)
	a := r.newAttempt(request, host, transcript)
	r.findSecrets(ctx, a)
	r.run(ctx, a, log)
	if err := transcript.Close(); err != nil {
		log.Warn("the attempt's log is incomplete", zap.Error(err))
	}
	a.report(reporting, log)
}

func (a *Attempt) report(reporting context.Context, log *zap.Logger) {
	outcome := a.maskOutcome(a.outcome)
	// If the outcome never arrives, the lease stays until it is found to be lost, and the task runs again.
	err := retry(reporting, func(ctx context.Context) error { return a.host.Finish(ctx, outcome) })
	if fault.Is(err, fault.Conflict) {
		log.Warn("the attempt had lost its lease, so its result does not count")
	} else if err != nil {
		log.Warn("the attempt's result was not taken", zap.Error(err))
	}
}

func (r *Runner) openTranscript(reporting context.Context, request *Request, host Host) io.WriteCloser {
	if !request.Distributed {
		return r.Logs.Writer(request.Task.ID, request.Number)
	}
	return logs.NewRelay(request.LogStart, func(piece logs.Piece) error {
		return retry(reporting, func(ctx context.Context) error { return host.AppendLog(ctx, piece) })
	})
}

func (r *Runner) newAttempt(request *Request, host Host, transcript io.Writer) *Attempt {
	settings := r.Settings.Get()
	r.prepare.Do(func() {
		r.ports.places, r.runs.Dir = semaphore.NewWeighted(allPlaces), filepath.Join(r.Project.Outside("cache"), "runs")
	})
	a := &Attempt{
		Request: *request, host: host, runner: r, repo: r.Repo, trust: r.Trust, ports: &r.ports, daemonURL: r.URL, log: transcript, sandbox: settings.SandboxFor(r.Project, r.Environ),
		folder: r.Folder(request.Folder), root: r.Project.Root, dir: request.WorkDir, tempDir: r.Folder(request.Folder),
		env: proc.AppendEnv(settings.ChildEnv(r.Environ), request.AgentEnv, request.TaskEnv),
	}
	if !filepath.IsAbs(a.dir) {
		a.dir = filepath.Join(r.Project.Root, a.dir)
	}
	if a.Branch != nil {
		a.Branch.Repo, a.subdir = r.Repo, r.Repo.Subdir(a.dir)
	}
	return a
}

// run fills in a.outcome.
func (r *Runner) run(ctx context.Context, a *Attempt, log *zap.Logger) {
	ids := []string{a.Task.ID}
	for _, other := range a.Batch {
		ids = append(ids, other.Task.ID)
	}
	for _, id := range slices.Sorted(slices.Values(ids)) {
		defer r.lockTask(id)()
	}
	if a.Phase == Push || a.Phase == Merge {
		a.deliver(ctx, log)
		return
	}
	log.Info("attempt started")
	stages := workStages
	if len(a.Rivals) > 0 {
		stages = choiceStages
	}
	a.runTimed(ctx, stages)
	if a.outcome.Kind == Interrupted {
		a.outcome.Checks, a.outcome.Evidence = nil, nil // a check that was cut off says nothing about the work
	}
	switch a.outcome.Kind {
	case Succeeded:
		log.Info("attempt succeeded")
	case Held, Asked:
		log.Info("attempt needs a person")
	default:
		log.Info("attempt failed", zap.String("kind", string(a.outcome.Error.Kind)))
	}
}

// deliver runs the phase Push or Merge.
func (a *Attempt) deliver(ctx context.Context, log *zap.Logger) {
	if a.Phase == Push {
		a.outcome = a.timeDelivery(ctx, a.push)
		return
	}
	if a.outcome = a.timeDelivery(ctx, a.merge); a.outcome.Changes != nil {
		log.Info("merged", zap.String("into", a.Branch.Base.Name))
	}
}

// lockTask waits for an earlier attempt at the task that has lost its lease and is still ending, since both would use one worktree.
func (r *Runner) lockTask(taskID string) (unlock func()) {
	done := make(chan struct{})
	if earlier, ok := r.running.Swap(taskID, done); ok {
		<-earlier.(chan struct{})
	}
	return func() {
		r.running.CompareAndDelete(taskID, done)
		close(done)
	}
}
