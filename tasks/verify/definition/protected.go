package definition

import (
	"fmt"
	"path"
	"strings"

	"github.com/claudeflow/claude-flow/internal/pathpattern"
)

// Protection is what a project's settings add to the files that are always protected.
type Protection struct {
	// Root is the project's root, from the top.
	Root string
	// Patterns are gitignore-style, from Root.
	Patterns []string
	// Commands are the shell lines that the settings name. They run in Root.
	Commands []string
	// Files are more files or folders, from the top.
	Files []string
}

// ProtectedFile is a change that a person must accept.
type ProtectedFile struct {
	Name string
	// Why completes "it changes NAME, ...".
	Why string
}

const (
	whySettings = "which holds claude-flow's settings"
	whyGateway  = "which configures claude-flow's gateway"
	whyWorkflow = "which is a saved workflow"
	whyCI       = "which defines CI"
	whyHooks    = "which defines git hooks"
	whyScript   = "which a command in the settings runs"
	whyNamed    = "which claude-flow's or git's settings name"
)

const ciFiles = `/.github/workflows /.github/actions /.gitlab-ci.y*ml *.gitlab-ci.y*ml /.gitlab/ci /.gitlab-ci /.circleci Jenkinsfile Jenkinsfile.* *.jenkinsfile
	/.jenkins /.ci /.gitea/workflows /.gitea/actions /.forgejo/workflows /.forgejo/actions /.woodpecker /.woodpecker.y*ml /.buildkite /buildkite.y*ml
	azure-pipelines*.y*ml /.azure-pipelines* /azure-pipelines /.azuredevops/pipelines /.pipelines /.travis.y*ml /.drone.* /bitbucket-pipelines.y*ml /appveyor.y*ml
	/.appveyor.y*ml /.cirrus.* /.semaphore /.teamcity /.tekton /.builds /.build.yml /cloudbuild*.y*ml /cloudbuild.json /buildspec*.y*ml /codefresh.y*ml
	/bitrise.y*ml /codemagic.y*ml /.harness /.zuul.y*ml /zuul.d /.zuul.d /.prow.y*ml /.taskcluster.yml /bamboo-specs`

const hookFiles = `.husky .huskyrc* husky.config.* .githooks .git-hooks /githooks /git-hooks /.hooks .pre-commit-config.y*ml prek.toml lefthook.* .lefthook.* lefthook-local.*
	.lefthook-local.* .lefthook .lefthook-local /.config/lefthook* .simple-git-hooks.* simple-git-hooks.* .lintstagedrc* lint-staged.config.* .overcommit.yml .cargo-husky
	.rusty-hook.toml rusty-hook.toml captainhook.json grumphp.yml hk.pkl`

// A guard protects the files that a pattern matches, from a folder.
type guard struct {
	dir     string
	pattern pathpattern.Pattern
	why     string
}

// A guardedPath protects one file or folder, whose name may hold any character.
type guardedPath struct{ name, why string }

type guards struct {
	patterns []guard
	paths    []guardedPath
}

// Protected returns, sorted by name, the changes from base to work that a person must accept.
func Protected(base, work Tree, p Protection) ([]ProtectedFile, error) {
	before, after := newSnapshot(base), newSnapshot(work)
	p.Root = path.Clean(p.Root)
	g, err := newGuards(p)
	if err != nil {
		return nil, err
	}
	g.guardScripts(before, p.Root, p.Commands, whyScript)
	g.guardGatewayScripts(before, p.Root)
	var found []ProtectedFile
	for _, name := range changedFiles(base, work) {
		why := g.whyIn(before, name)
		if why == "" {
			why = g.whyIn(after, name)
		}
		if why == "" && changesHookKeys(before, after, name) {
			why = whyHooks
		}
		if why != "" {
			found = append(found, ProtectedFile{name, why})
		}
	}
	return found, nil
}

func newGuards(p Protection) (*guards, error) {
	type group struct {
		dir      string
		patterns []string
		why      string
	}
	groups := []group{
		{p.Root, strings.Fields("/.claude-flow/workflows"), whyWorkflow},
		{p.Root, strings.Fields("/.claude-flow/mcp-servers.* /.claude-flow/permissions.* /.claude-flow/custom-tools.*"), whyGateway},
		{p.Root, strings.Fields("/claude-flow.config.json /claude-flow.config.y*ml /.env /.claude-flow"), whySettings},
		{".", strings.Fields(ciFiles), whyCI},
		{".", strings.Fields(hookFiles), whyHooks},
	}
	for _, pattern := range p.Patterns {
		groups = append(groups, group{p.Root, []string{pattern}, fmt.Sprintf("which %q in orchestrator.protect matches", pattern)})
	}
	g := &guards{}
	for _, group := range groups {
		for _, source := range group.patterns {
			pattern, err := pathpattern.Parse(source)
			if err != nil {
				return nil, fmt.Errorf("orchestrator.protect: %w", err)
			}
			g.patterns = append(g.patterns, guard{strings.ToLower(group.dir), pattern, group.why})
		}
	}
	for _, name := range p.Files {
		if name != "" {
			g.paths = append(g.paths, guardedPath{path.Clean(name), whyNamed})
		}
	}
	return g, nil
}

// whyIn says why a file is protected under any name that it has in a tree, or returns "".
func (g *guards) whyIn(s *snapshot, name string) string {
	if !s.has(name) {
		return ""
	}
	// A symlink or submodule can stand in for a folder above a protected file.
	mayBeFolder := !s.isRegular(name) && !s.isRegular(s.resolve(name))
	if why := g.why(name, mayBeFolder); why != "" {
		return why
	}
	for _, other := range s.aliases(name) {
		if why := g.why(other.name, mayBeFolder); why != "" {
			return fmt.Sprintf("which is linked from %s, %s", other.name, why)
		}
	}
	return ""
}

func (g *guards) why(name string, mayBeFolder bool) string {
	name = strings.ToLower(name)
	for _, guard := range g.patterns {
		rest, inside := relative(guard.dir, name)
		if inside && guard.pattern.Match(rest) || mayBeFolder && (within(name, guard.dir) || inside && guard.pattern.MatchFolder(rest)) {
			return guard.why
		}
	}
	for _, guarded := range g.paths {
		if lower := strings.ToLower(guarded.name); within(lower, name) || mayBeFolder && within(name, lower) {
			return guarded.why
		}
	}
	return ""
}
