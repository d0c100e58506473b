package setup

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Proposal is how a project is tested, and what a new worktree of it needs first.
type Proposal struct {
	Verify        []string `json:"verify"`
	WorktreeSetup []string `json:"worktreeSetup"`
}

// languages each propose for a folder, or return nothing if it has no project of theirs.
var languages = []func(folder) Proposal{proposeGo, proposeRust, proposeNode, proposePython, proposeJava, proposeRuby, proposeElixir}

// maxDepth is how many folders down a project is looked for.
const maxDepth = 4

// Propose looks at a project's files: those that git tracks or, if they say nothing, all that are there.
func Propose(ctx context.Context, root string) Proposal {
	p := proposeIn(trackedFiles(ctx, root), 0)
	if len(p.Verify)+len(p.WorktreeSetup) == 0 {
		p = proposeIn(presentFiles(root), 0)
	}
	return Proposal{append([]string{}, p.Verify...), append([]string{}, p.WorktreeSetup...)}
}

var makeTarget = text.LazyRegexp(`(?m)^test *:`)

// proposeIn turns to a Makefile, and then to the projects in subfolders, only where nothing else has told how to test.
func proposeIn(f folder, depth int) (p Proposal) {
	for _, propose := range languages {
		p.add(propose(f), ".")
	}
	if len(p.Verify) == 0 && makeTarget().MatchString(f.read("Makefile")) {
		p.Verify = []string{"make test"}
	}
	if len(p.Verify) > 0 || depth == maxDepth {
		return p
	}
	for _, name := range f.subfolders() {
		if isGenerated(name) || slices.Contains([]string{"docs", "example", "examples", "fixtures", "templates", "testdata"}, name) {
			continue
		}
		if inner := proposeIn(f.sub(name), depth+1); len(inner.Verify) > 0 {
			p.add(inner, name)
		}
	}
	return p
}

// add takes in the proposal for a folder.
func (p *Proposal) add(other Proposal, dir string) {
	for _, command := range other.Verify {
		p.Verify = append(p.Verify, runIn(dir, command))
	}
	for _, command := range other.WorktreeSetup {
		p.WorktreeSetup = append(p.WorktreeSetup, runIn(dir, command))
	}
}

// runIn returns a command that runs another in a folder. It stays one if it is joined to others with &&.
func runIn(dir, command string) string {
	if dir == "." {
		return command
	} else if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	if rest, isNested := strings.CutPrefix(command, "(cd "); isNested {
		return "(cd " + quote(dir) + "/" + rest
	}
	return "(cd " + quote(dir) + " && " + command + ")"
}

var plainWord = text.LazyRegexp(`^[\w./-]+$`)

// quote makes a name from the repository one word of a shell command.
func quote(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func checks(commands ...string) Proposal { return Proposal{Verify: commands} }

var usedModule = text.LazyRegexp(`(?m)^\s*(?:use\s+)?(?:"([^"]+)"|([\w./-]+))\s*(?://.*)?$`)

// proposeGo names each module of a workspace, since ./... takes in only one.
func proposeGo(f folder) Proposal {
	var patterns []string
	for _, match := range usedModule().FindAllStringSubmatch(f.read("go.work"), -1) {
		if dir := match[1] + match[2]; filepath.IsLocal(dir) && f.has(path.Join(dir, "go.mod")) {
			patterns = append(patterns, quote("./"+path.Join(dir, "...")))
		}
	}
	switch {
	case len(patterns) > 0:
		return checks("go test " + strings.Join(patterns, " "))
	case f.has("go.mod"):
		return checks("go test ./...")
	}
	return Proposal{}
}

var cargoWorkspace = text.LazyRegexp(`(?m)^\[workspace[\].]`)

func proposeRust(f folder) Proposal {
	switch {
	case cargoWorkspace().MatchString(f.read("Cargo.toml")):
		return checks("cargo test --workspace")
	case f.has("Cargo.toml"):
		return checks("cargo test")
	}
	return Proposal{}
}

func proposeJava(f folder) Proposal {
	switch {
	case f.has("gradlew"):
		return checks("./gradlew test")
	case f.has("mvnw"):
		return checks("./mvnw --quiet test")
	case f.has("pom.xml"):
		return checks("mvn --quiet test")
	}
	return Proposal{}
}

func proposeRuby(f folder) Proposal {
	switch {
	case strings.Contains(f.read("Gemfile"), "rspec"):
		return Proposal{[]string{"bundle exec rspec"}, []string{"bundle install"}}
	case f.has("Gemfile"):
		return Proposal{[]string{"bundle exec rake test"}, []string{"bundle install"}}
	}
	return Proposal{}
}

func proposeElixir(f folder) Proposal {
	if !f.has("mix.exs") {
		return Proposal{}
	}
	return Proposal{[]string{"mix test"}, []string{"mix deps.get"}}
}
