package definition

import (
	"slices"
	"strings"
	"testing"
)

func TestProtected(t *testing.T) {
	t.Parallel()
	base := files{
		"package.json": `{"version": "1"}`, "scripts/setup.sh": "", "tools/server.js": "", "tools/add": "", "ci/shared.yml": "",
		".gitlab-ci.yml":                 link + "ci/shared.yml",
		".claude-flow/mcp-servers.yaml":  "servers:\n  - id: a\n    command: node\n    args: [tools/server.js]\n",
		".claude-flow/custom-tools.json": `{"tools": [{"handler": "tools/add"}]}`,
	}
	protection := Protection{
		Root: ".", Patterns: []string{"/deploy/prod/", "*.pem"}, Files: []string{"etc/hooks"},
		Commands: []string{"npm ci && pip install -r requirements.txt", "cd scripts && env A=1 sh -c 'bash setup.sh'", "./notify"},
	}
	for _, c := range []struct {
		name, root string
		work       files
		want, why  string
	}{
		{name: "ordinary work", work: files{"a.go": "", "package.json": `{"version": "2"}`, "requirements.txt": "", ".github/CODEOWNERS": "", "deploy/dev/a": "", "a/link": link + "../ci"}},
		{name: "settings", work: files{"claude-flow.config.json": ""}, want: "claude-flow.config.json", why: whySettings},
		{name: "settings below the top", root: "app", work: files{"claude-flow.config.json": "", "app/.claude-flow/workflows/a.yaml": ""}, want: "app/.claude-flow/workflows/a.yaml", why: whyWorkflow},
		{name: "deleted gateway file", work: files{".claude-flow/mcp-servers.yaml": deleted}, want: ".claude-flow/mcp-servers.yaml", why: whyGateway},
		{name: "gateway's scripts", work: files{"tools/server.js": "x", "tools/add": "x"}, want: "tools/add tools/server.js", why: "gateway"},
		{name: "other letter case", work: files{".GitHub/Workflows/a.yml": ""}, want: ".GitHub/Workflows/a.yml", why: whyCI},
		{name: "symlink's target", work: files{"ci/shared.yml": "x"}, want: "ci/shared.yml", why: "linked from .gitlab-ci.yml"},
		{name: "parent becomes a symlink", work: files{".github": link + "x", "x/workflows/a.yml": "", "deploy": link + "/tmp"}, want: ".github deploy x/workflows/a.yml"},
		{name: "hooks", work: files{".husky/pre-commit": "", "package.json": `{"simple-git-hooks": {"pre-push": "x"}}`}, want: ".husky/pre-commit package.json", why: whyHooks},
		{name: "scripts", work: files{"scripts/setup.sh": executable, "notify": ""}, want: "notify scripts/setup.sh", why: whyScript},
		{name: "patterns", work: files{"deploy/prod/a/b": "", "a/key.pem": ""}, want: "a/key.pem deploy/prod/a/b", why: "orchestrator.protect"},
		{name: "files", work: files{"etc/hooks/pre-push": "", "etc/hooks2": ""}, want: "etc/hooks/pre-push"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := protection
			p.Root = c.root
			found, err := Protected(base.tree(), base.with(c.work).tree(), p)
			var names []string
			for _, file := range found {
				if names = append(names, file.Name); !strings.Contains(file.Why, c.why) {
					t.Errorf("%s, %s; want %q", file.Name, file.Why, c.why)
				}
			}
			if err != nil || !slices.Equal(names, strings.Fields(c.want)) {
				t.Errorf("got %q, %v; want %q", names, err, c.want)
			}
		})
	}
}

func TestProtectedRefusesABadPattern(t *testing.T) {
	if _, err := Protected(Tree{}, Tree{}, Protection{Patterns: []string{"!a"}}); err == nil {
		t.Error("a pattern that protects nothing was taken")
	}
}
