package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// The commands of filters and merge drivers are written for the user's work tree and environment. Here they are made to work in a clone.

// filterCommands are the settings of one filter.
type filterCommands struct{ clean, smudge, process string }

// secretsFile, in the daemon's git folder, sets the secret variables that commands use. Git shows a command that fails, so they cannot be in that.
const secretsFile = "filter-variables"

// commandRewriter points commands at the base's copy of each tracked file that they name, and at the user's own copy of any other.
type commandRewriter struct {
	t      *Tree
	base   string
	record *filterRecord
	// files are to be written to the daemon's git folder.
	files map[string]string
}

// addCommands gives a clone the user's filters and merge drivers.
func (s *cloneSettings) addCommands(ctx context.Context, w commandRewriter) error {
	add := func(key, command string) error {
		rewritten, private, err := w.rewrite(ctx, command)
		s.daemon = append(s.daemon, sandbox.GitSetting{Key: key, Value: rewritten})
		for dir := range w.t.source.workTrees { // its name may look like a password
			command = strings.ReplaceAll(command, dir+"/", "")
		}
		if !private && slices.Contains(sandbox.SafeGitSettings(key+"\n"+command), sandbox.GitSetting{Key: key, Value: command}) {
			s.agent = append(s.agent, sandbox.GitSetting{Key: key, Value: rewritten})
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.drivers)) {
		if err := add("merge."+name+".driver", s.drivers[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.filters)) {
		f := s.filters[name]
		w.record.Configured = append(w.record.Configured, name)
		// Otherwise git stores a file as it is when its filter fails, or is one that the agent's git may not see.
		s.add("filter."+name+".required", "true")
		if isGitCrypt(name) {
			s.addGitCrypt(name, f)
			continue
		}
		commands := [][2]string{{"process", f.process}}
		if f.process == "" { // a required filter must have both
			commands = [][2]string{{"clean", cmp.Or(f.clean, "cat")}, {"smudge", cmp.Or(f.smudge, "cat")}}
		}
		for _, command := range commands {
			if err := add("filter."+name+"."+command[0], command[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// rewrite returns a command for the clone. private says that it uses a file or a variable that the agent may not see.
func (w commandRewriter) rewrite(ctx context.Context, command string) (rewritten string, private bool, err error) {
	scripts := command
	if rewritten = command; strings.ContainsAny(command, "./") {
		if rewritten, scripts, private, err = w.redirect(ctx, command); err != nil {
			return "", false, fmt.Errorf("cannot read the files that a filter or a merge driver runs: %w", err)
		}
	}
	passed, words := proc.FilterEnv(w.t.repo.env, nil, nil), variableName().FindAllString(scripts, -1)
	usesSecret := false
	for _, variable := range w.t.repo.env {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(words, name) && !slices.Contains(passed, variable) {
			w.files[secretsFile] += "export " + name + "=" + shellQuote(value) + "\n"
			usesSecret = true
		}
	}
	if usesSecret {
		rewritten = `. "$GIT_DIR/` + secretsFile + `"; ` + rewritten
	}
	return rewritten, private || usesSecret, nil
}

var variableName = text.LazyRegexp(`\w+`)

// redirect replaces the paths in a command. scripts is the command, followed by the text of the files that it names.
func (w commandRewriter) redirect(ctx context.Context, command string) (rewritten, scripts string, private bool, err error) {
	top, done := w.t.repo.top(ctx), 0
	// A path is a word that follows the top of the work tree, or one with a dot or a slash in it.
	const printTop, letters = `\$\(git rev-parse --show-toplevel\)`, `[\w@+./-]`
	pathWord := regexp.MustCompile(fmt.Sprintf(`(?:%s|"%[2]s"|%[2]s|\$PWD)/(%[3]s+)|(%[3]s*[./]%[3]s*)`, regexp.QuoteMeta(top), printTop, letters))
	scripts = command
	for _, at := range pathWord.FindAllStringSubmatchIndex(command, -1) {
		name := path.Clean(command[max(at[2], at[4]):at[1]])
		if !filepath.IsLocal(name) || name == "." {
			continue
		}
		target, err := w.copyFromBase(ctx, name)
		if err != nil {
			return "", "", false, err
		}
		if target != "" {
			scripts, target = scripts+"\n"+w.files[target], w.t.gitPath(target)
		} else if info, err := os.Lstat(filepath.Join(top, name)); err == nil && !info.IsDir() {
			target = filepath.Join(top, name)
			if dir := installation(top, name); dir != "" {
				w.record.Programs = append(w.record.Programs, dir)
			} else {
				script, _ := readStartIn(top, name, maxScriptBytes) // if it cannot be read, the command says so
				w.record.PrivateFiles, scripts, private = append(w.record.PrivateFiles, target), scripts+"\n"+script, true
			}
		} else {
			continue
		}
		quote := openQuote(command[:at[0]])
		rewritten += command[done:at[0]] + quote + strings.ReplaceAll(shellQuote(target), "%", "%%") + quote
		done = at[1]
	}
	return rewritten + command[done:], scripts, private, nil
}

// installation returns the Python environment or the node_modules that a program in the user's work tree belongs to, or "".
func installation(top, name string) string {
	dir := filepath.Join(top, path.Dir(path.Dir(name)))
	if _, err := os.Lstat(filepath.Join(dir, "pyvenv.cfg")); dir != top && (err == nil || filepath.Base(dir) == "node_modules") {
		return dir
	}
	return ""
}

// maxScriptBytes is the size above which a file is taken for no script.
const maxScriptBytes = 1 << 20

// copyFromBase adds a file of the base to w.files, with the scripts beside it, which it may load. It returns its name there, or "" if the base has no such file.
// The name changes with their content.
func (w commandRewriter) copyFromBase(ctx context.Context, name string) (string, error) {
	r, args := w.t.repo, []string{"ls-tree", "-z", "--long", "--full-tree", w.base}
	if dir := path.Dir(name); dir != "." {
		args = append(slices.Insert(args, 1, "-r"), "--", dir)
	}
	entries, err := r.paths(ctx, r.root, args...)
	var paths, blobs []string
	for _, entry := range entries {
		var mode, blob string
		var size int
		about, file, _ := strings.Cut(entry, "\t")
		if _, err := fmt.Sscanf(about, "%s blob %s %d", &mode, &blob, &size); err == nil && strings.HasPrefix(mode, "100") && (size <= maxScriptBytes || file == name) {
			paths, blobs = append(paths, file), append(blobs, blob)
		}
	}
	if err != nil || !slices.Contains(paths, name) {
		return "", err
	}
	dir := fmt.Sprintf("%s%.6x/", baseScripts, sha256.Sum256([]byte(strings.Join(entries, "\n"))))
	if _, copied := w.files[dir+name]; !copied {
		err = r.readBlobs(ctx, gitCall{dir: r.root, env: r.env}, blobs, func(i int, content *io.LimitedReader) error {
			script, err := io.ReadAll(content)
			w.files[dir+paths[i]] = string(script)
			return err
		})
	}
	return dir + name, err
}

// baseScripts begins the name of each folder of the base's files in the daemon's git folder. The agent may read them there, and not write.
const baseScripts = "info/base-"

// openQuote returns the quotation mark that is open at the end of some shell code, or "".
func openQuote(code string) (open string) {
	var outside []string // what was open where each $( began
	for i := 0; i < len(code); i++ {
		switch c := code[i : i+1]; {
		case c == `\` && open != "'":
			i++
		case c == open:
			open = ""
		case open == "" && (c == `"` || c == "'"):
			open = c
		case open != "'" && strings.HasPrefix(code[i:], "$("):
			outside, open = append(outside, open), ""
		case open == "" && c == ")" && len(outside) > 0:
			outside, open = outside[:len(outside)-1], outside[len(outside)-1]
		}
	}
	return open
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
