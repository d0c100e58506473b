package setup_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/setup"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestNoFormOfSecretIsCopied(t *testing.T) {
	root, home := t.TempDir(), t.TempDir()
	testkit.Write(t, home, ".claude.json", string(testkit.JSON(`{"projects":{%s:{"mcpServers":{
		"a":{"command":"npx","env":{"DB_PASS":"hush","MYSQL_PWD":"hush","T":"${T:-hush}","H":"{\"x\":\"hush\"}","I":"${input:hush}","PORT":8080,"LEVEL":"debug","OWN":"${OWN}"},
			"args":["-y","@scope/server-github","--header","X: hush","{\"apiKey\":\"hush\"}","Server=x;Password=hush","-p","hush","--token=hush","/some/folder"]},
		"b":{"url":"https://example.com/hush/0a1b2c3d-1111-2222-3333-444455556666/mcp"},
		"c":{"type":"sse","url":"https://example.com/sse"}}}}}`, root)))
	found := setup.FindServers(root, home)
	testkit.Equal(t, found.Skipped, nil)
	outcome, err := found.WriteGateway(root)
	testkit.OK(t, err)
	written, err := os.ReadFile(filepath.Join(root, outcome.File))
	testkit.OK(t, err)
	testkit.Lacks(t, string(written), "hush")
	testkit.Has(t, string(written), "8080", "debug", "${OWN}", "@scope/server-github", "/some/folder", "${A_DB_PASS}", "${B_URL}", "type: sse")
}
