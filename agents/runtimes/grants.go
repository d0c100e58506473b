package runtimes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// maxLinks is how many symlinks Linux follows in one path.
const maxLinks = 40

// grants gathers the hidden paths that a runtime must read. None of them has a symlink in it.
type grants struct {
	policy *sandbox.Policy
	root   string
	// personal are the folders in which a file's neighbours stay hidden: the root and the home folder.
	personal []string
	// closed stay hidden with all that is in them, and hidden are not opened as a whole.
	closed, hidden []string
	paths          []string
}

func newGrants(policy *sandbox.Policy, root string, homes ...string) *grants {
	g := &grants{
		policy: policy, root: root, personal: resolveAll(append(homes, root)),
		closed: resolveAll(append(slices.Clip(policy.Cover), project.UserDir())), hidden: resolveAll(slices.Concat(policy.Hide, homes)),
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		g.root = resolved
	}
	return g
}

// granted returns the policy with the paths so far.
func (g *grants) granted() *sandbox.Policy {
	return g.policy.Changed(func(p *sandbox.Policy) { p.ReadResolved = append(p.ReadResolved, g.paths...) })
}

// resolveAll leaves out the paths that do not exist.
func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			resolved = append(resolved, target)
		}
	}
	return resolved
}

func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return project.Within(dir, path) })
}

// agentsWrite reports whether an agent could have changed a path. Any agent may be given the root.
func (g *grants) agentsWrite(path string) bool {
	return within(path, g.root) || g.policy.CanWrite(path)
}

// resolve follows the symlinks in a path. It returns "" for one that is missing or must stay hidden.
// A path that an agent could have chosen, as through a symlink of its own, opens nothing outside the root.
func (g *grants) resolve(path string, chosen bool) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || links > maxLinks {
			return ""
		} else if info.Mode()&os.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return ""
		}
		links, chosen, rest = links+1, chosen || g.agentsWrite(at), append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	if within(at, g.closed...) || slices.Contains(g.hidden, at) || chosen && !within(at, g.root) {
		return ""
	}
	return at
}

// locate is a home.Locator.
func (g *grants) locate(path string) (_ home.File, ok bool) {
	path = g.resolve(path, false)
	if name, inRoot := strings.CutPrefix(path, g.root+"/"); inRoot {
		return home.File{Dir: g.root, Name: name}, true
	}
	return home.File{Dir: filepath.Dir(path), Name: filepath.Base(path)}, path != ""
}

// add grants files and folders.
func (g *grants) add(paths ...string) {
	for _, path := range paths {
		if path = g.resolve(path, false); path != "" {
			g.paths = append(g.paths, path)
		}
	}
}

// addFiles grants those of some values that name regular files.
func (g *grants) addFiles(values ...string) {
	for _, value := range values {
		if path := g.resolve(value, false); isRegular(path) {
			g.paths = append(g.paths, path)
		}
	}
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// addProgram grants a command, which the daemon looks for on its own PATH. searchPath is where its interpreter is looked for.
func (g *grants) addProgram(command, searchPath string) {
	if path, err := exec.LookPath(command); err == nil {
		g.addScript(path, false, searchPath)
	}
}

// addArguments grants the files that arguments name, alone or as in --flag=FILE.
func (g *grants) addArguments(args []string, dir, searchPath string) {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(dir, arg)
		}
		g.addScript(arg, false, searchPath)
	}
}

// addScript grants a file with what it was installed with, and its interpreter.
func (g *grants) addScript(written string, chosen bool, searchPath string) {
	g.addVirtualEnv(written, chosen)
	path := g.resolve(written, chosen)
	if !isRegular(path) || slices.Contains(g.paths, path) {
		return
	}
	g.paths = append(g.paths, path)
	if before, _, found := strings.Cut(path, "/node_modules/"); found {
		g.add(before + "/node_modules")
	} else if !within(path, g.personal...) {
		g.add(filepath.Dir(path))
	}

	name := interpreter(path)
	if strings.Contains(name, "/") {
		g.addInterpreter(name, g.agentsWrite(path), searchPath)
	} else if name != "" {
		for _, dir := range filepath.SplitList(searchPath) {
			if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				g.addInterpreter(found, false, searchPath)
				break
			}
		}
	}
}

// addInterpreter also grants the standard library in the lib beside its bin.
func (g *grants) addInterpreter(written string, chosen bool, searchPath string) {
	g.addScript(written, chosen, searchPath)
	if bin := filepath.Dir(g.resolve(written, chosen)); filepath.Base(bin) == "bin" && !slices.Contains(g.personal, filepath.Dir(bin)) {
		g.add(filepath.Join(bin, "..", "lib"))
	}
}

// addVirtualEnv grants the Python environment that has a program in its bin, as pipx and uv make them.
func (g *grants) addVirtualEnv(program string, chosen bool) {
	if env := g.resolve(filepath.Dir(filepath.Dir(program)), chosen); env != "" && isRegular(filepath.Join(env, "pyvenv.cfg")) {
		g.paths = append(g.paths, env)
	}
}

// interpreter returns the program that a script's first line names, or "".
func interpreter(script string) string {
	head, _ := driver.ReadHead(driver.Untrusted(filepath.Dir(script)), filepath.Base(script), 256) // then it cannot run either
	line, _, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		if isScript && filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}
