package checkout

import "strings"

// Git's modes for a file that is not there, and for a submodule.
const (
	noMode        = "000000"
	submoduleMode = "160000"
)

// FileVersion is a file as a commit or the index has it, or lacks it. The zero value is a version that is not known.
type FileVersion struct{ Mode, ID string }

func (v FileVersion) isRegular() bool { return strings.HasPrefix(v.Mode, "100") }

// Exists reports whether there is such a file.
func (v FileVersion) Exists() bool { return v.Mode != "" && v.Mode != noMode }

// FileChange is how one file differs between two commits. For a merge, Old is its first parent's.
type FileChange struct {
	Name     string
	Old, New FileVersion
}

// rawDiffOptions make git print each changed file's modes and ids, whatever the user's settings.
var rawDiffOptions = []string{"--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}

// rawLogArgs make git print only the files that commits change. Of a merge, those that differ from all its parents.
var rawLogArgs = []string{"log", "--format=", "--no-show-signature", "-c", "--root", "--raw", "-z", "--no-renames", "--no-abbrev"}

// rawDiff is one commit's changes, with what git printed about the commit before them.
type rawDiff struct {
	header string
	files  []FileChange
}

// parseRawDiffs reads what git prints with --raw -z --no-renames. It copies the files, so that git's whole output can be freed.
func parseRawDiffs(fields []string) (diffs []rawDiff) {
	for i := 0; i < len(fields); i++ {
		// A file has a colon for each parent, then their modes and its own, their ids and its own, and a status. Its path follows.
		field := strings.TrimLeft(fields[i], "\n")
		parents := len(field) - len(strings.TrimLeft(field, ":"))
		if parents == 0 {
			diffs = append(diffs, rawDiff{header: field})
			continue
		}
		if diffs == nil {
			diffs = []rawDiff{{}}
		}
		if i++; i == len(fields) { // git was cut off
			break
		}
		columns, diff := strings.Fields(strings.Clone(field[parents:])), &diffs[len(diffs)-1]
		modes, ids := columns[:parents+1], columns[parents+1:]
		diff.files = append(diff.files, FileChange{strings.Clone(fields[i]), FileVersion{modes[0], ids[0]}, FileVersion{modes[parents], ids[parents]}})
	}
	return diffs
}

// parseRawFiles is parseRawDiffs for a caller that does not ask which commit changed a file.
func parseRawFiles(fields []string) (files []FileChange) {
	for _, diff := range parseRawDiffs(fields) {
		files = append(files, diff.files...)
	}
	return files
}
