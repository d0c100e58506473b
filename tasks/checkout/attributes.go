package checkout

import (
	"context"
	"fmt"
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

// rulesByCommit saves the tasks and merges that share a base from searching it again.
var rulesByCommit = struct {
	sync.Mutex
	known map[string]filterRules
}{known: map[string]filterRules{}}

// filterRulesAt returns the rules in the files of a commit of the user's repository. It returns none if there is no such commit.
func (r *Repo) filterRulesAt(ctx context.Context, commit string) (filterRules, error) {
	const maxKnown = 64
	rulesByCommit.Lock()
	rules, known := rulesByCommit.known[commit]
	rulesByCommit.Unlock()
	if known {
		return rules, nil
	}
	out, err := r.run(ctx, gitCall{dir: r.root, env: append(slices.Clip(r.env), "GIT_LITERAL_PATHSPECS=0")},
		"grep", "-z", "--text", "--fixed-strings", "--full-name", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules",
		"-e", "", commit, "--", ":(top,glob)**/.gitattributes")
	if err != nil && err.Error() != "git: exit status 1" { // with which, and no message, it says that it found nothing
		return nil, fmt.Errorf("cannot read the attributes of %.12s: %w", commit, err)
	}
	files := map[string][]string{}
	for out != "" {
		name, rest, _ := strings.Cut(out, "\x00")
		line, rest, _ := strings.Cut(rest, "\n")
		dir := strings.TrimSuffix(strings.TrimPrefix(name, commit+":"), ".gitattributes")
		files[dir], out = append(files[dir], strings.TrimPrefix(line, "\ufeff")), rest
	}
	rules = parseFilterRules(files)
	rulesByCommit.Lock()
	defer rulesByCommit.Unlock()
	if len(rulesByCommit.known) == maxKnown {
		clear(rulesByCommit.known)
	}
	rulesByCommit.known[commit] = rules
	return rules, nil
}

// attributeLine matches a pattern, in quotes or bare, and its attributes.
var attributeLine = text.LazyRegexp(`^\s*(?:"((?:[^"\\]|\\.)*)"|([^\s#]\S*))\s(.*)`)

var quotedEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// parseFilterRules takes the lines of each .gitattributes by its folder, which is empty or ends in a slash.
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
	call := t.call()
	call.stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	out, err := t.repo.run(ctx, call, "check-attr", "-z", "--stdin", attribute)
	values := map[string]string{}
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if value := fields[2]; value != "unspecified" && value != "unset" {
			values[fields[0]] = value
		}
	}
	return values, err
}
