package setup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
)

// Proposal is how a project is tested, and what a new worktree of it needs first.
type Proposal struct {
	Verify        []string `json:"verify"`
	WorktreeSetup []string `json:"worktreeSetup"`
}

// A toolchain is detected by a marker file in the root. For each language, the first match wins.
var toolchains = []struct {
	language, marker string
	// pattern, if set, must match the content of the marker file.
	pattern      *regexp.Regexp
	setup, tests string
}{
	{"go", "go.mod", nil, "", "go test ./..."},
	{"rust", "Cargo.toml", nil, "", "cargo test"},
	{"node", "pnpm-lock.yaml", nil, "pnpm install --frozen-lockfile", "pnpm test"},
	{"node", "yarn.lock", nil, "yarn install --frozen-lockfile", "yarn test"},
	{"node", "bun.lock", nil, "bun install --frozen-lockfile", "bun run test"},
	{"node", "package-lock.json", nil, "npm ci", "npm test"},
	{"node", "package.json", nil, "npm install --no-package-lock", "npm test"},
	{"python", "uv.lock", nil, "uv sync", "uv run pytest"},
	{"python", "poetry.lock", nil, "poetry install", "poetry run pytest"},
	{"python", "pyproject.toml", nil, "", "python3 -m pytest"},
	{"python", "setup.py", nil, "", "python3 -m pytest"},
	{"python", "requirements.txt", nil, "", "python3 -m pytest"},
	{"java", "gradlew", nil, "", "./gradlew test"},
	{"java", "mvnw", nil, "", "./mvnw --quiet test"},
	{"java", "pom.xml", nil, "", "mvn --quiet test"},
	{"ruby", "Gemfile", regexp.MustCompile(`rspec`), "bundle install", "bundle exec rspec"},
	{"ruby", "Gemfile", nil, "bundle install", "bundle exec rake test"},
	{"elixir", "mix.exs", nil, "mix deps.get", "mix test"},
	{"", "Makefile", regexp.MustCompile(`(?m)^test *:`), "", "make test"},
}

// Propose looks at the files in a project's root. A Makefile counts only where nothing else has told how to test.
func Propose(root string) Proposal {
	p, seen := Proposal{[]string{}, []string{}}, map[string]bool{}
	for _, t := range toolchains {
		content, err := os.ReadFile(filepath.Join(root, t.marker))
		if err != nil || seen[t.language] || t.pattern != nil && !t.pattern.Match(content) || t.language == "" && len(p.Verify) > 0 {
			continue
		}
		seen[t.language] = true
		if t.setup != "" {
			p.WorktreeSetup = append(p.WorktreeSetup, t.setup)
		}
		if t.language != "node" || hasTestScript(root) {
			p.Verify = append(p.Verify, t.tests)
		}
	}
	return p
}

func hasTestScript(root string) bool {
	var manifest struct{ Scripts struct{ Test string } }
	content, _ := document.ReadText(filepath.Join(root, "package.json"))
	_ = json.Unmarshal(content, &manifest) // one that cannot be read has none
	return manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}
