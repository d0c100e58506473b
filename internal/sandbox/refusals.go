package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// refusalContext is how much output around a refusal is looked at.
	refusalContext = 400
	maxRefusals    = 20
)

// refusalWords lack their first letter, which may be in either case.
var refusalWords = [][]byte{[]byte("ermission denied"), []byte("EACCES"), []byte("peration not permitted"), []byte("ead-only file system")}

var (
	pathInText = text.LazyRegexp(`(?:^|[\s'"‘“(=\[` + "`" + `]|unix://)(\.{0,2}/[^\s'"’”:,;()\[\]` + "`" + `]+)`)
	// nameInText matches a file in the working directory, as in "cat: .env: Permission denied". It may be a symlink.
	nameInText = text.LazyRegexp(`[ ']([\w.][^\s'":]*)'?: Permission denied`)
	// programPrefix matches how a shell names itself in a message about another file, as in "/bin/sh: 1: ./build: Permission denied".
	programPrefix = text.LazyRegexp(`(^|: )/[^\s:]+: (?:line )?\d+:`)
	aboutBind     = text.LazyRegexp(`(?i)bind|listen`)
	aboutSocket   = text.LazyRegexp(`(?i)bind|listen|sock|connect`)
)

// LooksRefused reports whether a failure's text reads as if the sandbox had caused it.
func LooksRefused(failure string) bool {
	return slices.ContainsFunc(refusalWords, func(word []byte) bool { return strings.Contains(failure, string(word)) })
}

// Refusals watches a process's output for what looks like a refusal by the sandbox, since the kernel tells only the process.
// The zero value is ready, and is safe for concurrent use.
type Refusals struct {
	// OnBind, if set, is called when a refusal seems to be of a port.
	OnBind func()

	mu sync.Mutex
	// recent is the end of the output so far, and lines are the latest that have a refusal.
	recent []byte
	lines  []string
}

func (r *Refusals) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = append(r.recent, p...)
	unfinished := bytes.LastIndexByte(r.recent[:len(r.recent)-len(p)], '\n') + 1
	for _, word := range refusalWords {
		if at := bytes.LastIndex(r.recent[unfinished:], word); at >= 0 {
			r.note(unfinished + at)
		}
	}
	r.recent = r.recent[:copy(r.recent, r.recent[max(0, len(r.recent)-refusalContext):])]
	return len(p), nil
}

func (r *Refusals) note(at int) {
	before, after := r.recent[max(0, at-refusalContext):at], r.recent[at:min(len(r.recent), at+refusalContext)]
	after, _, _ = bytes.Cut(after, []byte("\n"))
	if r.OnBind != nil && (aboutBind().Match(before) || aboutBind().Match(after)) { // a traceback has the call on an earlier line
		r.OnBind()
	}
	line := string(before[bytes.LastIndexByte(before, '\n')+1:]) + string(after)
	r.lines = append(r.lines[max(0, len(r.lines)-maxRefusals):], line)
}

// Hint names the path of the latest refusal that p explains, and the setting that would allow it. It returns "" if there is none.
// dir is the process's working directory. Each call starts afresh.
func (r *Refusals) Hint(p *Policy, dir string) string {
	r.mu.Lock()
	lines := r.lines
	r.lines, r.recent = nil, nil
	r.mu.Unlock()
	if p == nil {
		return ""
	}
	for _, line := range slices.Backward(lines) {
		if hint := p.explain(line, dir); hint != "" {
			return hint
		}
	}
	return ""
}

func (p *Policy) explain(line, dir string) string {
	noSockets := !Supported().Sockets && len(p.Sockets) == 0 && aboutSocket().MatchString(line)
	line = programPrefix().ReplaceAllString(line, "$1")
	matches := append(nameInText().FindAllStringSubmatchIndex(line, -1), pathInText().FindAllStringSubmatchIndex(line, -1)...)
	for _, match := range slices.Backward(matches) {
		path := strings.TrimSuffix(line[match[2]:match[3]], ".")
		if !filepath.IsAbs(path) {
			path = resolve(filepath.Join(dir, path))
		}
		info, missing := os.Stat(path)
		if i := slices.IndexFunc(p.Write, func(dir string) bool { return within(dir, path) && !exists(dir) }); i >= 0 && !within(project.UserDir(), path) {
			return p.Write[i] + " is in sandbox.write, but allows nothing until it exists; create it"
		}
		switch writable := p.CanWrite(path); {
		case writable && noSockets:
			return "on this kernel the sandbox refuses all Unix sockets, such as " + path + "; any entry in sandbox.sockets allows them all"
		case writable, match[0] == 0 && missing == nil && p.CanRead(path): // the second is a program, as in "/bin/sh: 1: cannot ..."
		case longestMatch(append(p.resolved().Cover, resolve(project.UserDir())), resolve(path)) >= 0:
			return fmt.Sprintf("the sandbox refused %s, which is the daemon's own", path)
		case missing == nil && info.Mode()&os.ModeSocket != 0:
			return fmt.Sprintf("the sandbox seems to have refused the socket %s; to allow it, add it to sandbox.sockets", path)
		default:
			return fmt.Sprintf("the sandbox seems to have refused %s; %s", path, p.remedy(path, missing == nil))
		}
	}
	return ""
}

func (p *Policy) remedy(path string, exists bool) string {
	switch {
	case exists && !p.CanRead(path):
		return "to allow it, add it or its folder to sandbox.read, or to sandbox.write if it must change"
	case exists:
		return "to allow it, add it or its folder to sandbox.write"
	case filepath.Dir(path) == "/tmp":
		return "use $TMPDIR, or add /tmp to sandbox.write"
	}
	return "to allow it, create it or its folder, and add that to sandbox.write"
}
