// Package sandbox confines a process and all that it starts: with Landlock and seccomp on Linux, and with Seatbelt on macOS.
//
// A Policy says what a process may reach, and Policy.Wrap applies it to a command. Config makes the policy of a project.
// Package proc applies the policy that is in its context, so code that starts processes through it needs nothing more.
// docs/sandbox.md says what is stopped, and what is not.
package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Policy is what a process may reach. It may read all that is not hidden, and write only what is listed.
// Paths are absolute, and need not exist. A nil *Policy confines nothing, and every method accepts one.
type Policy struct {
	// Hide and Read apply to a path and all below it. The longest path that matches decides, and Read wins a tie.
	Hide, Read []string
	// ReadResolved is as Read, but its symlinks were followed already. A path that has become one since then allows nothing.
	ReadResolved []string
	// Write may be read and written, with all that is below it, hidden or not.
	Write []string
	// Cover is hidden and Protect is read-only, even below a path in Write, if CanCover.
	Cover, Protect []string
	// Blank are hidden files that look empty rather than unreadable, if CanCover. Their symlinks were followed already.
	Blank []string
	// Sockets are the Unix sockets of outside processes that may be reached.
	Sockets []string
	// OnlyPort, unless it is 0, is the one TCP port that may be bound besides port 0, if Support.Ports.
	OnlyPort int
	// Mark identifies the sandbox's processes. See MarkOf.
	Mark uint64
}

// Reading returns a copy of p that may also read some paths.
func (p *Policy) Reading(paths ...string) *Policy {
	return p.Changed(func(c *Policy) { c.Read = append(c.Read, paths...) })
}

// ReadingIn is Reading for paths in a folder that a sandboxed process may have written. It follows no symlink below dir.
func (p *Policy) ReadingIn(dir string, names ...string) *Policy {
	return p.Changed(func(c *Policy) {
		for _, name := range names {
			c.ReadResolved = append(c.ReadResolved, filepath.Join(resolve(dir), name))
		}
	})
}

// Writing returns a copy of p that may also write some paths. No sandboxed process may be able to replace one of them with a symlink.
func (p *Policy) Writing(paths ...string) *Policy {
	return p.Changed(func(c *Policy) { c.Write = append(c.Write, paths...) })
}

// Hiding returns a copy of p that hides some more paths.
func (p *Policy) Hiding(paths ...string) *Policy {
	return p.Changed(func(c *Policy) { c.Hide = append(c.Hide, paths...) })
}

// Changed returns a copy of p after change, which may append to its lists.
func (p *Policy) Changed(change func(*Policy)) *Policy {
	if p == nil {
		return nil
	}
	c := *p
	for _, list := range []*[]string{&c.Hide, &c.Read, &c.ReadResolved, &c.Blank, &c.Write, &c.Cover, &c.Protect, &c.Sockets} {
		*list = slices.Clip(*list)
	}
	change(&c)
	return &c
}

// CanWrite reports whether p lets a process write a path.
func (p *Policy) CanWrite(path string) bool {
	if p == nil {
		return true
	}
	r, path := p.resolved(), resolve(path)
	return longestMatch(r.Write, path) >= 0 && longestMatch(slices.Concat(r.Cover, r.Protect), path) < 0
}

// CanRead reports whether p lets a process read a path.
func (p *Policy) CanRead(path string) bool {
	if p == nil {
		return true
	}
	r, path := p.resolved(), resolve(path)
	if longestMatch(r.Write, path) >= 0 {
		return longestMatch(r.Cover, path) < 0
	}
	return longestMatch(r.Read, path) >= longestMatch(r.Hide, path)
}

// resolved returns p with the symlinks in its paths followed, as the kernel will see them, and with Cover among Hide.
func (p *Policy) resolved() *Policy {
	r := *p
	for _, list := range []*[]string{&r.Hide, &r.Read, &r.Write, &r.Cover, &r.Protect, &r.Sockets} {
		paths := slices.DeleteFunc(slices.Clone(*list), func(path string) bool { return !filepath.IsAbs(path) })
		for i, path := range paths {
			paths[i] = resolve(path)
		}
		slices.Sort(paths)
		*list = slices.Compact(paths)
	}
	r.Hide = append(r.Hide, r.Cover...)
	r.Read, r.ReadResolved = append(r.Read, r.ReadResolved...), nil
	return &r
}

// resolve follows the symlinks in as much of a path as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// within reports whether path is dir or lies below it. Both are clean and absolute.
func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == os.PathSeparator || dir == "/")
}

// longestMatch returns the length of the longest of dirs that path is within, or -1.
func longestMatch(dirs []string, path string) int {
	longest := -1
	for _, dir := range dirs {
		if within(dir, path) {
			longest = max(longest, len(dir))
		}
	}
	return longest
}

type policyKey struct{}

// With returns a context in which package proc starts processes under p.
func With(ctx context.Context, p *Policy) context.Context {
	return context.WithValue(ctx, policyKey{}, p)
}

// From returns the policy in ctx, or nil.
func From(ctx context.Context) *Policy {
	p, _ := ctx.Value(policyKey{}).(*Policy)
	return p
}
