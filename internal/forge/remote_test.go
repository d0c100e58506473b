package forge

import (
	"errors"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct{ remote, address, web string }{
		{"https://github.com/o/r", "", "https://github.com"},
		{"https://me:secret@GitHub.com/o/r.git/", "", "https://github.com"},
		{"http://www.github.com/o/r.git", "", "https://github.com"},
		{"git@github.com:o/r.git\n", "", "https://github.com"},
		{"ssh://git@ssh.github.com:443/o/r.git", "", "https://github.com"},
		{"corp@corp.ghe.com:o/r.git", "", "https://corp.ghe.com"},
		{"https://git.test:8443/o/r.git", "", "https://git.test:8443"},
		{"https://me:p@ss@git.test/o/r.git", "", "https://git.test"},
		{"http://git.test:3000/tools/code/o/r/", "", "http://git.test:3000/tools/code"},
		{"http://[::1]:3000/o/r", "", "http://[::1]:3000"},
		{"ssh://git@git.test:2222/o/r.git", "", "https://git.test"},
		{"ssh://git@[::1]:2222/o/r.git", "", "https://[::1]"},
		{"git+ssh://git.test/o/r", "", "https://git.test"},
		{"git.test:o/r", "", "https://git.test"},
		{"git@git.test:/srv/git/o/r.git", "", "https://git.test"},
		{"git@[::1]:o/r.git", "", "https://[::1]"},
		{"[git@git.test:2222]:o/r.git", "", "https://git.test"},
		{"work:o/r.git", "https://github.com/", "https://github.com"},
		{"work:o/r.git", "http://me:secret@git.test:3000/code/", "http://git.test:3000/code"},
		{"work:o/r.git", "https://git.test/o/r", "https://git.test"},
		{"http://mirror.test/x/o/r.git", "https://git.test", "https://git.test"},
	} {
		t.Run(c.remote, func(t *testing.T) {
			at, err := locate(c.remote, c.address)
			testkit.OK(t, err)
			testkit.Equal(t, []string{at.web.String(), at.owner, at.name}, []string{c.web, "o", "r"})
		})
	}
}

func TestLocateRefuses(t *testing.T) {
	for _, c := range []struct{ remote, address, says string }{
		{"", "", "local path"},
		{"/srv/git/o/r.git", "", "local path"},
		{"../o/r", "https://git.test", "local path"},
		{"./a:b/o/r", "", "local path"},
		{"file:///srv/o/r.git", "", "local path"},
		{"https://me:secret@git.test/r.git", "", "an owner and a repository"},
		{"https://git.test/o/../r", "", "an owner and a repository"},
		{"me:secret@git.test/o/r", "", "an owner and a repository"},
		{"https://me:1/secret@git.test/o/r", "", "an owner and a repository"},
		{"https://me:secret%zz@git.test/o/r", "", "cannot be read"},
		{"ftp://me:secret@git.test/o/r", "", "https, http or ssh"},
		{"work:o/r", "git.test", "orchestrator.forgeUrl"},
		{"work:o/r", "ssh://me:secret@git.test", "orchestrator.forgeUrl"},
	} {
		t.Run(c.remote, func(t *testing.T) {
			_, err := locate(c.remote, c.address)
			testkit.Fails(t, err, c.says)
			testkit.Lacks(t, err.Error(), "secret")
			testkit.Equal(t, errors.Is(err, ErrRefused), true)
		})
	}
}
