package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// The gateway's files, each with the names that it may have.
var (
	policyNames        = []string{"permissions.yaml", "permissions.yml", "permissions.json"}
	serversNames       = []string{"mcp-servers.yaml", "mcp-servers.yml", "mcp-servers.json"}
	jsonToolsNames     = []string{"custom-tools.json"}
	markdownToolsNames = []string{"custom-tools.md"}
)

// files holds the last good version of each file.
type files struct {
	rules                  policy.Rules
	servers                []serverConfig
	fromJSON, fromMarkdown []custom.Tool
	tools                  []*pipeline.Tool
	// broken says which files could not be loaded, and why. warnings are about the loaded ones, by file name.
	broken   []string
	warnings map[string][]string
	// failures are the errors that broken quotes.
	failures []error
	// held says which files wait for the project to be trusted.
	held []*trust.Refusal

	// loadedFingerprint and nonEmpty are what fingerprint returned when the files were read.
	loadedFingerprint string
	nonEmpty          int

	published   []*pipeline.Tool
	unpublished bool
}

func (g *Gateway) folder() string { return folderOf(g.Project.Root) }

func folderOf(root string) string { return filepath.Join(root, ".claude-flow") }

// findFile returns the file that has one of the names, or "".
func (g *Gateway) findFile(view trust.View, names []string) (path string, err error) {
	for _, name := range names {
		if _, err := os.Lstat(view.Path(filepath.Join(g.folder(), name))); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if path != "" {
			return "", fmt.Errorf("there are both %s and %s; keep one", filepath.Base(path), name)
		}
		path = filepath.Join(g.folder(), name)
	}
	return path, nil
}

// loadFile loads a file into a field of next. A file that is broken or held leaves the field alone, and is noted in next.
// load gets the file, and the path of its version in force.
func loadFile[T any](g *Gateway, view trust.View, next *files, names []string, into *T, load func(file, path string) (T, []string, error)) error {
	var value T
	var warnings []string
	file, err := g.findFile(view, names)
	if file != "" {
		value, warnings, err = load(file, view.Path(file))
	}
	if refusal, held := errors.AsType[*trust.Refusal](err); held {
		next.held = append(next.held, refusal)
		return err
	} else if err != nil {
		masked := g.Settings.Get().Mask(err.Error())
		next.broken = append(next.broken, fmt.Sprintf("%s is not in force, and its last good version stays: %s", names[0], masked))
		next.failures = append(next.failures, errors.New(masked))
		return err
	}
	*into = value
	next.warnings[names[0]] = warnings
	return nil
}

// load reads every file, and returns the policy's error. The caller holds g.loading.
func (g *Gateway) load() error {
	g.mu.Lock()
	next := g.files
	g.mu.Unlock()
	before := slices.Concat(next.broken, next.allWarnings())
	next.broken, next.failures, next.held = nil, nil, nil
	next.warnings = maps.Clone(next.warnings)
	next.loadedFingerprint, next.nonEmpty = g.fingerprint()
	var policyErr error
	err := g.Trust.View(func(view trust.View) error {
		// The policy can only forbid, so it needs no trust. The errors of the other three are in next.
		policyErr = loadFile(g, view, &next, policyNames, &next.rules, func(_, path string) (policy.Rules, []string, error) { return policy.Load(path) })
		_ = loadFile(g, view, &next, serversNames, &next.servers, g.loadTrustedServers)
		_ = loadFile(g, view, &next, jsonToolsNames, &next.fromJSON, g.trustedTools(custom.LoadJSON))
		_ = loadFile(g, view, &next, markdownToolsNames, &next.fromMarkdown, g.trustedTools(custom.LoadMarkdown))
		return nil
	})
	if err != nil {
		next.broken = append(next.broken, policyNames[0]+" and the other files were not read: "+err.Error())
	}
	runner := custom.Runner{Project: g.Project, Trust: g.Trust, Settings: g.Settings, Environ: g.Environ}
	next.tools = runner.Tools(next.fromJSON, next.fromMarkdown)
	next.unpublished = true
	for _, remark := range slices.Concat(next.broken, next.allWarnings()) {
		if !slices.Contains(before, remark) {
			g.Log.Warn(remark)
		}
	}
	g.mu.Lock()
	g.files = next
	g.mu.Unlock()
	return cmp.Or(err, policyErr)
}

func (f files) allWarnings() (all []string) {
	for _, name := range slices.Sorted(maps.Keys(f.warnings)) {
		all = append(all, f.warnings[name]...)
	}
	return all
}

// Load reads the files for the first time. It fails if the policy is broken, since there is no last good one to keep.
func (g *Gateway) Load() error {
	g.ready, g.contentChanged = make(chan struct{}), make(chan struct{}, 1)
	g.warnings = map[string][]string{}
	if err := g.load(); err != nil {
		return fmt.Errorf("the daemon does not start with a policy that it cannot read: %w", err)
	}
	g.Pipeline.Gateway = g
	g.publish()
	return nil
}

// LoadWithoutStarting reads the files for a gateway that will never be started. The pipeline gets neither its tools nor its policy.
func (g *Gateway) LoadWithoutStarting() {
	g.warnings = map[string][]string{}
	_ = g.load() // BrokenFiles reports the error
}

// Validate reads a project's files as they are, whether or not they are trusted. It starts nothing.
func Validate(p project.Project, settings *config.Config) (failures []error, warnings []string) {
	g := &Gateway{Project: p, Settings: config.NewLive(settings), Log: zap.NewNop()}
	g.LoadWithoutStarting()
	return g.failures, g.allWarnings()
}

// Reload reads the files again. With retryDown, servers that are down are restarted at once.
func (g *Gateway) Reload(retryDown bool) {
	<-g.ready
	g.loading.Lock()
	defer g.loading.Unlock()
	if g.lifetime.Err() == nil {
		_ = g.load() // BrokenFiles reports the error
		g.reconcile(func(u *upstream) bool { return retryDown && u.retryNow() })
		if g.Reloaded != nil {
			g.Reloaded()
		}
	}
}

// BrokenFiles says which files could not be loaded, and why.
func (g *Gateway) BrokenFiles() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.broken
}

// Warnings returns the warnings about the loaded files.
func (g *Gateway) Warnings() []string {
	g.mu.Lock()
	warnings := g.allWarnings()
	g.mu.Unlock()
	if g.ready != nil && !slices.ContainsFunc(g.States(), func(s State) bool { return s.State != connected }) {
		for _, rule := range g.Pipeline.UnmatchedRules() {
			if !g.coversContent(rule) {
				warnings = append(warnings, fmt.Sprintf("%s matches no tool; `claude-flow tools list` names them", rule))
			}
		}
	}
	return warnings
}

const (
	// busyPoll is the polling interval while the files are changing.
	busyPoll = 250 * time.Millisecond
	// idlePoll is the interval otherwise. Polling works through symlinks and mounts, where notifications do not.
	idlePoll = 2 * time.Second
	// missingPolls is for how many polls a file must stay missing or empty, since some editors leave it so for a moment as they save.
	missingPolls = 8
)

// fingerprint returns a text that changes whenever one of the files does.
func (g *Gateway) fingerprint() (fingerprint string, nonEmpty int) {
	for _, name := range slices.Concat(policyNames, serversNames, jsonToolsNames, markdownToolsNames) {
		if info, err := os.Stat(filepath.Join(g.folder(), name)); err == nil {
			fingerprint += fmt.Sprint(name, info.Size(), info.ModTime().UnixNano(), info.Mode(), info.Sys().(*syscall.Stat_t).Ino)
			if info.Size() > 0 {
				nonEmpty++
			}
		}
	}
	return fingerprint, nonEmpty
}

// watch reloads the files once they have changed and then stopped changing.
func (g *Gateway) watch() {
	var events <-chan fsnotify.Event
	var watchErrors <-chan error
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		_ = watcher.Add(g.folder()) // which need not exist
		events, watchErrors = watcher.Events, watcher.Errors
	}
	var seen string
	wait := busyPoll
	for steady := 0; ; steady++ {
		var early <-chan fsnotify.Event
		if wait == idlePoll {
			early = events
		}
		select {
		case <-time.After(wait):
		case <-early:
		case <-watchErrors: // poll, whatever the error was
		case <-g.lifetime.Done():
			return
		}
		fingerprint, nonEmpty := g.fingerprint()
		if fingerprint != seen {
			seen, steady = fingerprint, 0
		}
		g.mu.Lock()
		wait = idlePoll
		if fingerprint != g.loadedFingerprint {
			wait = busyPoll
		}
		due := fingerprint != g.loadedFingerprint && (steady >= missingPolls || steady > 0 && nonEmpty >= g.nonEmpty)
		g.mu.Unlock()
		if due {
			g.Reload(false)
		}
	}
}
