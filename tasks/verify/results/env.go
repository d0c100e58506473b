package results

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/text"
)

// scratchVariable names the scratch folder. The runner that reports removes it, so that runners which its tests start do not.
// It lacks the prefix of claude-flow's settings, as a check may run claude-flow.
const scratchVariable = "CLAUDEFLOW_TEST_RESULTS"

//go:embed hooks/node/*.cjs hooks/python/*.py
var hooks embed.FS

//go:embed hooks/shim.sh
var shimScript string

// The folders in scratch for each language's hooks. Node leaves what is in a node_modules out of its coverage reports.
const nodeFolder, pythonFolder = "node_modules", "python"

// shimmed are the programs that get a shim. Each shim has a folder of its own, so that it can leave PATH without the others.
var shimmed = []string{"go", "cargo", "node", "pytest", "python", "python3"}

func shimFolder(scratch, program string) string { return filepath.Join(scratch, "shims", program) }

// nodeOption is what NODE_OPTIONS needs to preload the hook.
func nodeOption(scratch string) string {
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(scratch, nodeFolder, "preload.cjs"))
	return `--require "` + escaped + `"`
}

// install writes the hooks and shims into scratch.
func install(scratch string) error {
	if err := os.Mkdir(filepath.Join(scratch, reportsFolder), 0o755); err != nil {
		return err
	}
	files := map[string]string{}
	for pattern, dir := range map[string]string{"hooks/node/*": nodeFolder, "hooks/python/*": pythonFolder} {
		names, _ := fs.Glob(hooks, pattern)
		for _, name := range names {
			content, _ := hooks.ReadFile(name)
			files[filepath.Join(scratch, dir, filepath.Base(name))] = string(content)
		}
	}
	self, _ := os.Executable() // without it, the shims run the real programs
	shim := func(program string) string {
		return "#!/bin/sh\n" +
			"_flow_program=" + program + "\n" +
			"_flow_scratch=" + shellquote.Join(scratch) + "\n" +
			"_flow_self=" + shellquote.Join(self) + "\n" +
			"_flow_node_option=" + shellquote.Join(nodeOption(scratch)) + "\n" + shimScript
	}
	for _, program := range shimmed {
		files[filepath.Join(shimFolder(scratch, program), program)] = shim(program)
	}
	for _, program := range []string{libtestShim, rustdocShim} {
		files[filepath.Join(shimFolder(scratch, libtestShim), program)] = shim(program)
	}

	// A script can't be executed while any process has it open for writing, as one forked now would.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// Env returns the check's environment with what collects results added. Where a name repeats, the last value counts.
func (c *Collector) Env(env []string) []string {
	scratch := c.scratch.path
	env = slices.Clone(env)
	path := filepath.SplitList(text.Getenv(env, "PATH"))
	for _, program := range shimmed {
		if c.isInPath(program, path) {
			env = prepend(env, "PATH", shimFolder(scratch, program), ":")
		}
	}
	env = prepend(env, "PYTHONPATH", filepath.Join(scratch, pythonFolder), ":")
	env = prepend(env, "NODE_OPTIONS", nodeOption(scratch), " ")
	if c.mayAskPytestForJUnit() {
		env = prepend(env, "PYTEST_ADDOPTS", pytestOption(scratch), " ")
	}
	return set(env, scratchVariable, scratch)
}

func (c *Collector) isInPath(program string, path []string) bool {
	return slices.ContainsFunc(path, func(dir string) bool {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.top.path, dir)
		}
		return isExecutable(filepath.Join(dir, program))
	})
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// withoutHooks undoes Env, for a runner's tests. Go's test cache also needs that: it keys on the variables that a test reads.
func withoutHooks(env []string, scratch string) []string {
	for _, name := range []string{"PATH", "PYTHONPATH"} {
		dirs := slices.DeleteFunc(filepath.SplitList(text.Getenv(env, name)), func(dir string) bool { return strings.HasPrefix(dir, scratch+"/") })
		env = set(env, name, strings.Join(dirs, ":"))
	}
	for name, option := range map[string]string{"NODE_OPTIONS": nodeOption(scratch), "PYTEST_ADDOPTS": pytestOption(scratch)} {
		env = set(env, name, strings.TrimSpace(strings.ReplaceAll(text.Getenv(env, name), option, "")))
	}
	return set(env, scratchVariable, "")
}

// set changes env so that it has one value for a variable, or none if the value is empty.
func set(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	if value == "" {
		return env
	}
	return append(env, name+"="+value)
}

func prepend(env []string, name, value, separator string) []string {
	if old := text.Getenv(env, name); old != "" {
		value += separator + old
	}
	return set(env, name, value)
}
