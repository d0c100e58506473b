package checkout

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
)

// All that the work made ends up on its branch, or is named in a tasks.LeftOut. limits.go says what may not be committed,
// leftovers.go finds all that was not, and kept.go has the folder where that goes.

// Why something is not on the branch. Those for the limits are in limits.go.
const (
	reasonIgnored    = "git ignores it"
	reasonSource     = "git ignores it, although it looks like source"
	reasonInstalled  = "it is installed dependencies or a build cache"
	reasonCache      = "it is a cache"
	reasonSetUp      = "the set-up made it, so changes to it are not committed"
	reasonNotForGit  = "git cannot hold it under that name"
	reasonSpecial    = "it is a pipe, a socket or a device"
	reasonEmpty      = "it is an empty folder"
	reasonUnreadable = "it cannot be read"
	reasonRepository = "it is the history of a repository inside the checkout, whose files are part of the work"
	reasonWorktree   = "it is another work tree"
	reasonRef        = "it has commits that are no part of the work"
	reasonTag        = "only the task's branch is delivered"
	reasonStaged     = "it was staged, and then the file was changed or deleted"
)

// maxNamesPerReason bounds a task's record. More names than that are folded into their folders.
const maxNamesPerReason = 20

// leftOut is what a checkout knows of the work that is not to be committed.
type leftOut struct {
	limits Limits
	// known are commits that the user's repository had already, so their files are not the work's.
	known []string
	// folder is the name of this checkout's folder among the task's kept ones.
	folder string
	// gitDirReason, if set, is why the agent's .git has history that the user's repository does not get.
	gitDirReason string
	// inSubmodules has the latest staging of each submodule that has a clone, by its folder.
	inSubmodules map[string]*staging
	// setAside says that the disk no longer has the only copy of anything that is to be kept.
	setAside bool
	// refused is what the limits kept off the branch.
	refused []tasks.LeftOut
	// sources are the ignored files that look like source. putBack are those that an earlier attempt left.
	sources []diskFile
	putBack map[string]bool
}

// Refused returns, after End, what the limits kept off the branch.
func (t *Tree) Refused() []tasks.LeftOut { return t.leftOut.refused }

// folders yields the folders that a path is in, outermost first. As in a tasks.LeftOut, a folder's name ends in a slash.
func folders(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) - 1 {
			if name[i] == '/' && !yield(name[:i+1]) {
				return
			}
		}
	}
}

// nameSet is a set of files and folders.
type nameSet map[string]bool

// covers reports whether the set has a path, or a folder that this is in.
func (s nameSet) covers(name string) bool {
	for folder := range folders(name) {
		if s[folder] {
			return true
		}
	}
	return s[name]
}

func (s nameSet) addWithFolders(name string) {
	s[name] = true
	for folder := range folders(name) {
		s[folder] = true
	}
}

// firstMissing returns the outermost folder of a path that the set lacks, or else the path.
func (s nameSet) firstMissing(name string) string {
	for folder := range folders(name) {
		if !s[folder] {
			return folder
		}
	}
	return name
}

// fold returns at most maxNamesPerReason names that cover all of some paths. Several in a folder that is not tracked become that folder.
func fold(names []string, tracked nameSet) []string {
	groups := map[string]string{}
	for _, name := range names {
		if group := tracked.firstMissing(name); groups[group] == "" {
			groups[group] = name
		} else {
			groups[group] = commonFolder(groups[group], name)
		}
	}
	names = slices.Sorted(maps.Values(groups))
	for depth := 8; len(names) > maxNamesPerReason; depth-- {
		for i, name := range names {
			if parts := strings.SplitAfter(name, "/"); len(parts) > depth {
				names[i] = cmp.Or(strings.Join(parts[:depth], ""), "./")
			}
		}
		names = slices.Compact(names)
	}
	return names
}

// commonFolder returns the innermost folder that covers two paths.
func commonFolder(a, b string) (common string) {
	if a == b {
		return a
	}
	for folder := range folders(a + " ") { // so that a counts too, if it is a folder
		if strings.HasPrefix(b, folder) {
			common = folder
		}
	}
	return common
}

// QuoteName returns a path as it can stand in a line of text.
func QuoteName(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

func describeLeftOut(item tasks.LeftOut) string {
	if item.KeptAt == "" {
		return fmt.Sprintf("dropped %s: %s", QuoteName(item.Name), item.Reason)
	}
	return fmt.Sprintf("left out %s: %s; it is kept at %s", QuoteName(item.Name), item.Reason, QuoteName(item.KeptAt))
}
