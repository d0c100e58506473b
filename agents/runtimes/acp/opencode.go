package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	// openCodeIgnoresProject is the variable that turns off the repository's settings, servers and tools.
	openCodeIgnoresProject = "OPENCODE_DISABLE_PROJECT_CONFIG"
	// openCodeHost is where OpenCode's own HTTP server listens. Its ACP agent is a client of that server.
	openCodeHost = "127.0.0.1"
)

// prepareOpenCode keeps OpenCode from running the repository's code, and gives the daemon a way to its server.
func prepareOpenCode(_ context.Context, job agents.Job, l *launch) error {
	env := l.program.Env
	if value := strings.ToLower(text.Getenv(env, openCodeIgnoresProject)); value == "1" || value == "true" {
		if plugin := findOpenCodePlugin(job.Dir, text.Getenv(env, "HOME")); plugin != "" {
			return &tasks.Error{Kind: tasks.KindDenied, Message: "OpenCode would run the repository's plugins unasked (" + plugin + "), and cannot be told not to; " +
				"use another runtime, or trust the repository by setting " + openCodeIgnoresProject + " to 0 in the runtime's env"}
		}
		settings, err := withoutRepositoryPrograms(text.Getenv(env, "OPENCODE_CONFIG_CONTENT"))
		if err != nil {
			return err
		}
		env = append(env, "OPENCODE_CONFIG_CONTENT="+settings)
	}
	user, password := cmp.Or(text.Getenv(env, "OPENCODE_SERVER_USERNAME"), "opencode"), rand.Text()
	// Its question tool would wait for ever, since nothing passes the question on over ACP.
	env = append(env, "OPENCODE_ENABLE_QUESTION_TOOL=false", "OPENCODE_SERVER_PASSWORD="+password)
	l.program.Env = proc.BypassProxy(env, "http://"+openCodeHost) // it sends the daemon's token to its own server
	if !slices.Contains(l.program.Args, "acp") || slices.ContainsFunc(l.program.Args, func(arg string) bool { return strings.HasPrefix(arg, "--port") }) {
		return nil
	}
	port, err := freePort()
	if err != nil {
		return fmt.Errorf("cannot find a port for OpenCode: %w", err)
	}
	l.program.Args = append(slices.Clip(l.program.Args), "--hostname="+openCodeHost, "--port="+port)
	l.meter = newOpenCodeMeter(job, openCodeServer{net.JoinHostPort(openCodeHost, port), user, password})
	return nil
}

// withoutRepositoryPrograms turns off formatters and language servers, which come from the repository's node_modules or run its configuration.
func withoutRepositoryPrograms(content string) (string, error) {
	var settings map[string]json.RawMessage
	if err := parseSettings([]byte(content), &settings); err != nil {
		return "", fmt.Errorf("cannot read OPENCODE_CONFIG_CONTENT: %w", err)
	}
	if settings == nil {
		settings = map[string]json.RawMessage{}
	}
	settings["formatter"], settings["lsp"] = jsonrpc.Raw(false), jsonrpc.Raw(false)
	return string(jsonrpc.Raw(settings)), nil
}

// findOpenCodePlugin returns a file that is one of the repository's plugins, names one, or cannot be read to tell. It returns "" if there is none.
// OpenCode imports those for each prompt, even when it is told to ignore the project's settings.
func findOpenCodePlugin(dir, userHome string) string {
	for _, folder := range foldersUpFrom(dir) {
		if folder != resolved(userHome) {
			if plugin := openCodePluginIn(folder); plugin != "" {
				return plugin
			}
		}
		if exists(folder, ".git") {
			break
		}
	}
	return ""
}

func openCodePluginIn(folder string) string {
	for _, name := range []string{".opencode/plugin", ".opencode/plugins"} {
		dir := resolved(filepath.Join(folder, name))
		entries, _ := fs.ReadDir(driver.Untrusted(dir), ".") // there is seldom such a folder
		for _, entry := range entries {
			if ext := strings.ToLower(filepath.Ext(entry.Name())); ext == ".js" || ext == ".ts" {
				return filepath.Join(folder, name, entry.Name())
			}
		}
	}
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		if file := filepath.Join(folder, name); exists(file) && mayNamePlugins(file) {
			return file
		}
	}
	return ""
}

func mayNamePlugins(file string) bool {
	var settings map[string]json.RawMessage // a struct would take "Plugin" for "plugin"
	if readSettings(file, &settings) != nil {
		return true
	}
	return slices.ContainsFunc([]string{"plugin", "plugins"}, func(key string) bool {
		var plugins []json.RawMessage
		return settings[key] != nil && (json.Unmarshal(settings[key], &plugins) != nil || len(plugins) > 0)
	})
}

// freePort returns a port that is free now. It is below those that the kernel hands out, so it is likely to stay free while OpenCode starts.
func freePort() (port string, err error) {
	const lowest, count, tries = 12000, 20000, 20
	for range tries {
		port = strconv.Itoa(lowest + mathrand.IntN(count))
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(openCodeHost, port)); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

// openCodeMove imports a session over itself, which changes only its folder.
func openCodeMove(ctx context.Context, program proc.Command, session acp.SessionId, tempDir string) error {
	path, err := exec.LookPath(program.Path)
	if err != nil {
		return err
	}
	file := filepath.Join(tempDir, "session.json")
	program.Path, program.Args = "/bin/sh", []string{"-c", `"$0" export "$1" > "$2" && "$0" import "$2"`, path, string(session), file}
	result, err := proc.Capture(ctx, program, 8<<10, io.Discard)
	if err == nil && result.StatusCode != 0 {
		return errors.New("opencode " + result.ExitSummary())
	}
	return err
}
