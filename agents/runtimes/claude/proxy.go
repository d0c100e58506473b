package claude

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// proxyArguments keeps the daemon's host in NO_PROXY if the user's settings leave it out, so that no proxy gets the token.
// Those settings replace what is in env, and only settings from the command line replace them.
func (d Driver) proxyArguments(ctx context.Context, job agents.Job, env []string) ([]string, error) {
	userHome, custom := text.Getenv(env, "HOME"), text.Getenv(env, "CLAUDE_CONFIG_DIR")
	fromSettings := proc.AppendEnv(nil,
		settingsEnv(driver.StateFolder(ctx, cmp.Or(custom, userHome)), ".claude.json"),
		settingsEnv(driver.StateFolder(ctx, cmp.Or(custom, filepath.Join(userHome, ".claude"))), "settings.json"))
	daemon, err := url.Parse(job.URL)
	if err != nil {
		return nil, fmt.Errorf("cannot read the daemon's address: %w", err)
	}
	if !slices.ContainsFunc(fromSettings, func(variable string) bool { return omitsHost(variable, daemon.Hostname()) }) {
		return nil, nil
	}
	hosts := text.Getenv(proc.BypassProxy(slices.Concat(env, fromSettings), job.URL), "NO_PROXY")
	if slices.ContainsFunc(d.Args, func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }) {
		// Claude Code takes only one --settings, and the user's may hold rules that must not be dropped.
		return nil, fmt.Errorf("a proxy could get the task's token; add %s to NO_PROXY in Claude Code's settings", daemon.Hostname())
	}
	var settings struct {
		Env map[string]string `json:"env"`
	}
	settings.Env = map[string]string{"NO_PROXY": hosts, "no_proxy": hosts}
	return []string{"--settings", string(jsonrpc.Raw(settings))}, nil
}

// omitsHost reports whether a variable is a NO_PROXY, in either case, that lacks a host.
func omitsHost(variable, host string) bool {
	name, list, _ := strings.Cut(variable, "=")
	return strings.EqualFold(name, "NO_PROXY") && list != "*" && !slices.Contains(strings.Fields(strings.ReplaceAll(list, ",", " ")), host)
}
