package verify

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// maxSearched is how many of the restored files are read.
const maxSearched = 200

// filesOf returns the changed files that most likely account for what became of some tests, their own first.
func (r *runs) filesOf(tests []results.Test) []string {
	var files []string
	for _, test := range tests[:min(len(tests), maxNames)] {
		own := r.filesNaming(test)
		if len(own) == 0 {
			return restoredNames(r.restores)
		}
		files = append(files, own...)
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	own := len(files)
	for _, restore := range r.restores {
		affectsAny := !r.holdsTests(restore) || len(tests) == 0 || r.baseTree.Files[restore.Name].ID == ""
		if affectsAny && !slices.Contains(files[:own], restore.Name) {
			files = append(files, restore.Name)
		}
	}
	return files
}

func (r *runs) holdsTests(restore definition.Restore) bool {
	return restore.Kind == definition.TestCode || slices.Contains(r.Checks.TestFiles, restore.Name)
}

// namePart matches a word of a test's name, of which the others may be those of its class, module or parameters.
var namePart = text.LazyRegexp(`[\pL_][\pL\pN_]{3,}`)

// filesNaming returns the restored files in which a test seems to be written.
func (r *runs) filesNaming(test results.Test) (files []string) {
	name, _, _ := strings.Cut(test.Name, "[")
	if top, _, isSubtest := strings.Cut(name, "/"); isSubtest && !strings.Contains(name, " ") {
		name = top
	}
	words := namePart().FindAllString(name, -1)
	for _, restore := range r.restores[:min(len(r.restores), maxSearched)] {
		if restore.Name == test.File {
			return []string{restore.Name}
		}
		if test.File != "" && path.Ext(test.File) != "" || len(words) == 0 || restore.Kind != definition.TestCode {
			continue
		}
		if content := r.readBase(restore.Name); bytes.Contains(content, []byte(words[len(words)-1])) {
			files = append(files, restore.Name)
		}
	}
	return files
}

func (r *runs) readBase(name string) []byte {
	if _, read := r.baseContent[name]; !read {
		r.baseContent[name], _ = r.baseTree.Read(name) // the work may have added it
	}
	return r.baseContent[name]
}
