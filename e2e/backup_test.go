package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestABackupUnderLoadIsOneMomentAndComesBack(t *testing.T) {
	t.Parallel()
	p, add := projectWithQueuedTasks(t, 100)
	stop, writing := make(chan struct{}), sync.WaitGroup{}
	writing.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				add("meanwhile")
			}
		}
	})
	p.must(binary, "backup", "saved.db")
	p.must(binary, "backup", "saved.db")
	close(stop)
	writing.Wait()
	p.must(binary, "memory", "store", "after the backup")

	busy := p.create("d", `,"command":"touch begun; sleep 600"`)
	testkit.Eventually(t, "it runs", func() bool { return p.task(busy).Text("status") == "running" })
	testkit.Has(t, p.run(p.command(binary, "restore", "saved.db")).stderr, "has attempts running")
	p.must(binary, "tasks", "cancel", busy)
	restored := p.run(p.command(binary, "restore", "saved.db"))
	aside := regexp.MustCompile(`is now (.+)\.\n`).FindStringSubmatch(restored.stderr)
	testkit.Equal(t, restored.status, 0)

	testkit.Equal(t, p.must(binary, "memory", "query"), "")
	created := strings.Count(p.must(binary, "events", "--since", "0", "--types", "task:created"), "\n")
	testkit.Equal(t, p.call("tasks/list", `{}`).Text("total"), strconv.Itoa(created))
	testkit.Equal(t, p.call("tasks/list", `{"type":"t"}`).Text("total"), strconv.Itoa(max(100, created)))

	p.must(binary, "restore", aside[1]) // so a restore can be undone
	testkit.Has(t, p.must(binary, "memory", "query"), "after the backup")
}

var update = flag.Bool("update", false, "write the fixture of today's format, if it has none")

// A fixture is a backup as some release made it. One that has been released never changes, and every later build must open it whole.
func TestEveryFormatStillOpens(t *testing.T) {
	t.Parallel()
	migrations, _ := filepath.Glob(filepath.Join(testkit.Root(), "internal/store/migrations/*.sql"))
	for format := range migrations {
		fixture := filepath.Join(testkit.Root(), "e2e/testdata", fmt.Sprintf("format-%d.db", format+1))
		if _, err := os.Stat(fixture); err != nil && *update {
			makeFixture(t, fixture)
		}
		p := newProject(t)
		testkit.Write(t, p.dir, ".claude-flow/workflows/ship.yaml", ship)
		p.must(binary, "restore", fixture)
		testkit.Has(t, p.must(binary, "tasks", "list"), "completed\tbuild\tverified", "pending\tpublish", "failed\tbroken", "queued\ttidy up")
		testkit.Has(t, p.must(binary, "agents", "info", "worker"), "external", "go")
		testkit.Has(t, p.must(binary, "memory", "query", "parsers", "--history"), "takes tabs", "rejects tabs")
		testkit.Has(t, p.must(binary, "workflow", "list"), "0 3 29 2 *", "running")
		testkit.Has(t, p.must(binary, "status"), "Needs you (3)")

		// What was under way goes on.
		p.must(binary, "approvals", "allow", p.awaitApproval().Text("id"))
		run := p.call("workflow/status", `{}`).Text("runs.0.id")
		testkit.Equal(t, p.call("workflow/status", `{"runId":%s,"wait":"45s"}`, run).Text("run.status")+" "+p.read("published"), "completed 7\n")
		testkit.Has(t, p.must(binary, "tasks", "claim", "worker"), "tidy up")

		p.must(binary, "stop")
		fresh := newProject(t)
		fresh.must(binary, "tasks", "list")
		testkit.Equal(t, p.schema(), fresh.schema())
	}
}

// schema returns the definitions in the database, which differ from a new one's if a migration has been edited.
func (p *project) schema() []string {
	db, err := store.OpenReadOnly(p.t.Context(), filepath.Join(p.dir, ".claude-flow/state/state.db"))
	testkit.OK(p.t, err)
	defer db.Close()
	definitions, err := store.View(p.t.Context(), db, func(tx *store.Tx) ([]string, error) {
		return store.Column[string](tx, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name")
	})
	testkit.OK(p.t, err)
	return definitions
}

const ship = `name: ship
tasks:
  - {id: build, command: "echo '{\"n\":7}'", verify: ["true"]}
  - {id: publish, depends: [build], approval: true, env: {N: "${build.data.n}"}, command: echo $N > published}
`

func makeFixture(t *testing.T, file string) {
	p := newProject(t)
	testkit.Write(t, p.dir, ".claude-flow/workflows/ship.yaml", ship)
	p.must("sh", "-ec", `claude-flow agents spawn worker --runtime external --capabilities go
		claude-flow tasks create "tidy up"
		claude-flow memory store "the parser rejects tabs" --key tabs --tags yaml
		claude-flow memory store "the parser takes tabs" --key tabs
		claude-flow workflow schedule ship "0 3 29 2 *" --timezone UTC --catch-up=false
		claude-flow run ship --detach`)
	p.wait(p.create("broken", `,"command":"false"`))
	p.awaitApproval()
	p.must(binary, "backup", file)
}
