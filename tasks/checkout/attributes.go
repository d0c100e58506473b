package checkout

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A filterRule is a line of a .gitattributes file that gives files a filter, or takes it away.
type filterRule struct {
	// pattern applies from the top of the repository. It is escaped to stand between double quotes.
	pattern string
	// filter is empty for none.
	filter string
}

// filterRules are in rising order of precedence.
type filterRules []filterRule

// rulesByTree saves the tasks and merges that share a base from searching it again.
var rulesByTree = struct {
	sync.Mutex
	known map[string]filterRules
}{known: map[string]filterRules{}}

// filterRulesAt returns the rules in the files of a commit of the user's repository.
func (r *Repo) filterRulesAt(ctx context.Context, commit string) (filterRules, error) {
	const maxKnown = 64
	tree, err := r.TreeID(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the attributes of %.12s: %w", commit, err)
	}
	rulesByTree.Lock()
	rules, known := rulesByTree.known[tree]
	rulesByTree.Unlock()
	if known {
		return rules, nil
	}
	files, err := r.readAttributes(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the attributes of %.12s: %w", commit, err)
	}
	rules = parseFilterRules(files)
	rulesByTree.Lock()
	defer rulesByTree.Unlock()
	if len(rulesByTree.known) == maxKnown {
		clear(rulesByTree.known)
	}
	rulesByTree.known[tree] = rules
	return rules, nil
}

// emptyTrees has the tree without files, by the length of an object's id.
var emptyTrees = map[int]string{40: "4b825dc642cb6eb9a060e54bf8d69288fbee4904", 64: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"}

// readAttributes returns the lines of each .gitattributes in a commit by its folder, which is empty or ends in a slash.
func (r *Repo) readAttributes(ctx context.Context, commit string) (map[string][]string, error) {
	call := gitCall{dir: r.root, env: append(slices.Clip(r.env), "GIT_LITERAL_PATHSPECS=0")}
	fields, err := splitNames(r.run(ctx, call, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", emptyTrees[len(commit)], commit, "--", ":(top,glob)**/.gitattributes"))
	var dirs, blobs []string
	for _, f := range parseRawFiles(fields) {
		if f.New.isRegular() {
			dirs, blobs = append(dirs, strings.TrimSuffix(f.Name, ".gitattributes")), append(blobs, f.New.ID)
		}
	}
	if err != nil || len(blobs) == 0 {
		return nil, err
	}
	files := map[string][]string{}
	return files, r.readBlobs(ctx, call, blobs, func(i int, content *io.LimitedReader) error {
		lines, err := io.ReadAll(content)
		files[dirs[i]] = strings.Split(strings.TrimPrefix(string(lines), "\ufeff"), "\n")
		return err
	})
}

// attributeLine matches a pattern, in quotes or bare, and its attributes.
var attributeLine = text.LazyRegexp(`^\s*(?:"((?:[^"\\]|\\.)*)"|([^\s#]\S*))\s(.*)`)

var quotedEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func parseFilterRules(files map[string][]string) (rules filterRules) {
	macros := map[string]string{"-filter": "", "!filter": ""}
	filterIn := func(attributes string) (filter string, found bool) {
		for attribute := range strings.FieldsSeq(attributes) {
			if name, ok := strings.CutPrefix(attribute, "filter="); ok {
				filter, found = name, true
			} else if name, ok := macros[attribute]; ok {
				filter, found = name, true
			}
		}
		return filter, found
	}
	for _, line := range files[""] {
		if parts := attributeLine().FindStringSubmatch(line); parts != nil && strings.HasPrefix(parts[2], "[attr]") {
			if filter, found := filterIn(parts[3]); found {
				macros[strings.TrimPrefix(parts[2], "[attr]")] = filter
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(files)) { // a folder sorts before those in it
		for _, line := range files[dir] {
			parts := attributeLine().FindStringSubmatch(line)
			if parts == nil || strings.HasPrefix(parts[2], "[attr]") || strings.HasPrefix(parts[2], "!") {
				continue
			}
			pattern := parts[1] + quotedEscaper.Replace(parts[2])
			if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
				pattern = "**/" + pattern
			}
			if filter, found := filterIn(parts[3]); found {
				rules = append(rules, filterRule{"/" + quotedEscaper.Replace(patternEscaper.Replace(dir)) + strings.TrimPrefix(pattern, "/"), filter})
			}
		}
	}
	return rules
}

// names returns the filters that the rules give.
func (rules filterRules) names() (names []string) {
	for _, rule := range rules {
		if rule.filter != "" && !slices.Contains(names, rule.filter) {
			names = append(names, rule.filter)
		}
	}
	return names
}

// pinned returns lines for info/attributes, which keep the rules in force whatever the work does to .gitattributes, since a filter may encrypt.
// Files may leave Git LFS. Each filter is given by a macro, so that a rule which takes one away still lets the work add one.
// A merge is not given the filters, since its checks must see the files as the base will have them.
func (rules filterRules) pinned(forMerge bool) string {
	names := slices.DeleteFunc(rules.names(), func(name string) bool { return name == lfsFilter })
	if len(names) == 0 {
		return ""
	}
	var lines strings.Builder
	for _, name := range names {
		lines.WriteString("[attr]" + baseMacro(name))
		if !forMerge {
			lines.WriteString(" filter=" + name)
		}
		if isGitCrypt(name) {
			lines.WriteString(" merge=" + name)
		}
		lines.WriteString("\n")
	}
	for _, rule := range append(slices.Clip(rules), filterRule{pattern: ".gitattributes"}) {
		lines.WriteString(`"` + rule.pattern + `"`)
		for _, name := range names {
			if name == rule.filter {
				lines.WriteString(" " + baseMacro(name))
			} else {
				lines.WriteString(" !" + baseMacro(name))
			}
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

var notInAttributeName = text.LazyRegexp(`[^\w.-]`)

// baseMacro names the attribute of the files to which the base gives a filter.
func baseMacro(filter string) string {
	return "base-" + notInAttributeName().ReplaceAllString(filter, "_")
}

// attributeOf returns an attribute's value, or "set", for each of the paths that has it.
func (t *Tree) attributeOf(ctx context.Context, attribute string, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := t.gitWithInput(ctx, strings.Join(paths, "\x00")+"\x00", "check-attr", "-z", "--stdin", attribute)
	values := map[string]string{}
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if value := fields[2]; value != "unspecified" && value != "unset" {
			values[fields[0]] = value
		}
	}
	return values, err
}
