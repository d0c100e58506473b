package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/claudeflow/claude-flow/internal/endpoint"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

var (
	errNoDaemon = errors.New("no daemon is running for this project; any command with work for one starts it, as does `claude-flow restart`")
	errCrashed  = errors.New("the daemon ended without stopping, and its tasks' processes may be running; " +
		"`claude-flow restart` ends them and carries on, and `claude-flow stop` only ends them")
)

const (
	// connectTimeout covers a daemon's start, which may have to kill processes that a crashed daemon left.
	connectTimeout = time.Minute
	// answerTimeout is how long status, doctor and stop wait for a running daemon to answer.
	answerTimeout = 15 * time.Second
)

func (a *app) project(ctx context.Context) (project.Project, error) {
	p, err := project.Find(ctx, a.dir, a.dataDir)
	if err != nil || a.dir != "" {
		return p, err
	}
	return p, a.checkNotRedirected(p)
}

// checkNotRedirected refuses a root that git found by way of a .git which an agent wrote in another project, since the agent may have written its settings too.
func (a *app) checkNotRedirected(p project.Project) error {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for ; err == nil && dir != p.Root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if changed := checkout.CheckTrust(a.sources(project.Project{Root: dir}).Trust, dir); changed != nil {
			return fmt.Errorf("%w, with --dir %s", changed, dir)
		}
	}
	return err
}

// localProject is project for a command that works on the daemon's own machine.
func (a *app) localProject(ctx context.Context, command string) (project.Project, error) {
	if url, _ := a.remote(); url != "" {
		return project.Project{}, usagef("%s works on the daemon's own machine, so it cannot go with --url or CLAUDE_FLOW_URL", command)
	}
	return a.project(ctx)
}

// remote returns the daemon that --url or the environment names, if any.
func (a *app) remote() (url, token string) {
	return cmp.Or(a.url, os.Getenv("CLAUDE_FLOW_URL")), cmp.Or(a.token, os.Getenv("CLAUDE_FLOW_TOKEN"))
}

// configArgs passes --config on to a daemon, which has another working directory.
func (a *app) configArgs() []string {
	if a.configFile == "" {
		return nil
	}
	path, _ := filepath.Abs(a.configFile) // the project was found, so there is a working directory
	return []string{"--config", path}
}

// withEndpoint calls use with the daemon's URL and token. With start, it starts a daemon if none runs.
// A local daemon may be shutting down, so use is retried for as long as its request is refused unprocessed.
func (a *app) withEndpoint(ctx context.Context, start bool, use func(url, token string) error) error {
	if url, token := a.remote(); url != "" {
		return use(url, token)
	}
	if a.token != "" {
		return usagef("--token goes with --url; this project's own daemon needs none")
	}
	p, err := a.project(ctx)
	if err != nil {
		return err
	}
	if start {
		if err := a.offerTrust(ctx, p); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for replaced := false; ; {
		d, err := p.Daemon(ctx)
		if d == nil && err == nil && start {
			if err := a.guard(p).CheckState(); err != nil {
				return err
			}
			d, err = a.startOnDemand(ctx, p)
			if d != nil {
				warn(d.Warnings...)
			}
		}
		if d == nil && err == nil && p.HasLeftoverWork() {
			return errCrashed
		}
		if d == nil {
			return cmp.Or(err, errNoDaemon)
		}
		if start && len(d.Held) > 0 && d.Background && !replaced && a.guard(p).Trusted() { // as by CLAUDE_FLOW_TRUST, which that daemon lacks
			if replaced = true; stopIfIdle(ctx, p, d) == nil {
				continue
			}
		}
		if start && !a.warned {
			warn(d.Held...)
		}
		a.warnIfStale(p, d)
		if err = use(endpoint.WithWorktree(d.URL, p.LinkedTree), d.Token); !refusedUnprocessed(err) {
			return err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

// noRetry marks an error that came after the daemon accepted work, so withEndpoint must not retry.
type noRetry struct{ error }

func (e noRetry) Unwrap() error { return e.error }

// refusedUnprocessed reports whether the daemon was gone or stopping, and so did nothing with the request.
func refusedUnprocessed(err error) bool {
	if _, final := errors.AsType[noRetry](err); final {
		return false
	}
	return errors.Is(err, syscall.ECONNREFUSED) || err != nil && err.Error() == fault.Stopping
}

func (a *app) warnIfStale(p project.Project, d *project.Daemon) {
	if a.warned {
		return
	}
	a.warned = true
	if !d.Sandbox {
		warn("the running daemon is an older one, whose agents have no sandbox; `claude-flow restart` puts this one in its place")
	} else if d.Version != version.String() {
		warn("the running daemon is version " + d.Version + " and this is " + version.String() + "; `claude-flow restart` puts this one in its place")
	}
	if d.Stamp != p.SettingsStamp(d.Config) {
		warn("the settings have changed since the daemon read them; `claude-flow config reload` puts them in force")
	}
	if args := a.configArgs(); args != nil && args[1] != d.Config {
		warn("--config has no effect, since the running daemon was started with " + cmp.Or(d.Config, "no settings file") + "; `claude-flow stop` ends it")
	}
}

func (a *app) call(ctx context.Context, start bool, method string, params, result any) error {
	if err := a.matchPath(ctx, method, params); err != nil {
		return err
	}
	return a.withClient(ctx, start, func(client *mcp.Client) error { return client.Call(ctx, method, params, result) })
}

// callDaemon calls one local daemon, once.
func callDaemon(ctx context.Context, d *project.Daemon, method string, params, result any) error {
	client, err := mcp.NewClient(d.URL, d.Token)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Call(ctx, method, params, result)
}

func (a *app) withClient(ctx context.Context, start bool, use func(*mcp.Client) error) error {
	return a.withEndpoint(ctx, start, func(url, token string) error {
		client, err := mcp.NewClient(url, token)
		if err != nil {
			return usageError{err}
		}
		defer client.Close()
		return use(client)
	})
}
