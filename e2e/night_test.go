package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

const nightsBacklog = `# Shop

## Prices

- [x] Add a cart
- [ ] Format prices
      Two decimals, with the currency first.
- [ ] Show the total
      after: Format prices
- [ ] Round discounts down
- [ ] Check out
  - [ ] Validate the address
  - [ ] Compute shipping

## Storage

- [ ] Choose a database
- [ ] Save orders
      after: Choose a database

## Site

- [ ] Link to the sale
- [ ] Link to the help
- [ ] Retry payments
- [ ] Accept cheques

` + "```\n- [ ] An example, and no task\n```\n"

// shopFiles are those of a project whose tests Node runs. The test "payment" fails the first time that it meets the work of one task.
var shopFiles = []string{
	"TODO.md", nightsBacklog,
	"menu.txt", "home\n",
	"src/discount.js", "exports.discount = (cents) => Math.round(cents * 0.9);\n",
	"test/discount.test.js", `require("node:test")("discount", () => require("node:assert").equal(require("../src/discount.js").discount(100), 90));` + "\n",
	"test/payment.test.js", `const fs = require("node:fs"), seen = process.env.NOTES + "/seen";
require("node:test")("payment", () => {
  if (fs.existsSync("src/retry.js") && fs.readFileSync("src/retry.js", "utf8").includes(process.env.CLAUDE_FLOW_TASK_ID) && !fs.existsSync(seen)) {
    fs.writeFileSync(seen, "");
    throw new Error("the bank timed out");
  }
});
`,
}

// addModule is a command that adds a module with a test. The module needs those that it builds on.
func addModule(name string, needs ...string) string {
	source := fmt.Sprintf("exports.%s = true;", name)
	for _, other := range needs {
		source += fmt.Sprintf(` require("./%s.js");`, other)
	}
	return fmt.Sprintf(`echo '%s' > src/%s.js; echo 'require("node:test")("%[2]s", () => require("../src/%[2]s.js"));' > test/%[2]s.test.js`, source, name)
}

// nightsModel plays the agent of each item.
func nightsModel(t *testing.T) *testkit.Model {
	model, bothLinks := testkit.NewModel(t), make(chan struct{})
	does := func(command string) testkit.Script {
		return testkit.InOrder(reply{Shell: command, InputTokens: 40_000, OutputTokens: 20 * len(command)}, done)
	}
	when := func(told string, then, otherwise testkit.Script) testkit.Script {
		return func(turn testkit.Turn) reply {
			if strings.Contains(turn.Last, told) {
				return then(turn)
			}
			return otherwise(turn)
		}
	}
	for title, script := range map[string]testkit.Script{
		"Format prices":        does(addModule("price")),
		"Show the total":       does(addModule("total", "price")),
		"Validate the address": does(addModule("address")),
		"Compute shipping":     does(addModule("shipping")),
		"Check out":            does(addModule("checkout", "address", "shipping")),
		"Save orders":          does(addModule("orders", "sqlite")),
		"Retry payments":       does(`echo "// $CLAUDE_FLOW_TASK_ID" > src/retry.js`),
		"Choose a database": when("The answer, from the user: SQLite", does(addModule("sqlite")),
			testkit.InOrder(reply{DaemonTool: "tasksAsk", InputTokens: 25_000, Input: testkit.JSON(`{"question":"Postgres or SQLite?","options":["Postgres","SQLite"]}`)}, done)),
		"Round discounts down": when("Keep the test", does(`git checkout main -- test/discount.test.js; echo 'exports.discount = (cents) => Math.floor(cents * 0.9);' > src/discount.js`),
			does(`echo 'exports.discount = () => 0;' > src/discount.js; echo 'require("node:test").skip("discount");' > test/discount.test.js`)),
		"Accept cheques": testkit.InOrder(reply{DaemonTool: "tasksGiveUp", InputTokens: 70_000, Input: testkit.JSON(`{"reason":"the bank's API takes no cheques"}`)}, done),
	} {
		model.On(title, script)
	}
	for _, page := range []string{"sale", "help"} {
		model.On("Link to the "+page, when("left conflicts", does(`printf 'home\nhelp\nsale\n' > menu.txt`), testkit.InOrder(reply{Shell: "echo " + page + " >> menu.txt", InputTokens: 30_000, Hold: bothLinks}, done)))
	}
	go func() {
		defer close(bothLinks)
		model.Await("Link to the sale", 1)
		model.Await("Link to the help", 1)
	}()
	return model
}

// itemsOf returns a report's items by title.
func itemsOf(report testkit.Value) map[string]testkit.Value {
	items := map[string]testkit.Value{}
	for _, item := range report.At("items").List() {
		items[item.Text("title")] = item
	}
	return items
}

func TestANightsBacklogAndTheMorningsReport(t *testing.T) {
	testkit.NeedLinux(t)
	t.Parallel()
	notes, bin := t.TempDir(), t.TempDir()
	testkit.OK(t, os.Symlink(testkit.QuickNode(t), filepath.Join(bin, "node")))
	p := newProject(t, "NOTES="+notes, "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=1ms", "PATH="+bin+":"+os.Getenv("PATH"))
	testkit.Commit(t, p.dir, append(shopFiles, ".gitignore", "claude-flow.config.json\nnight.*\n")...)
	testkit.Write(t, p.dir, "claude-flow.config.json", string(testkit.JSON(
		`{"sandbox":{"write":[%s]},"runtimes":%s,"orchestrator":{"defaultRuntime":"claude","verify":["node --test"],"onEvent":[{"types":["system:idle"],"command":%s}]}}`,
		notes, testkit.Runtimes(nightsModel(t).ClaudeWithKey()), plainBinary+" report --markdown > night.new && mv night.new night.md")))
	report := func() testkit.Value { return testkit.Parse(p.must(plainBinary, "report", "--json")) }

	testkit.Has(t, p.must(plainBinary, "report"), "No task since")
	p.must(plainBinary, "tasks", "import", "TODO.md", "--merge", "--budget", "20")
	for _, title := range []string{"Format prices", "Compute shipping", "Check out"} { // a night takes longer than one wait
		testkit.Equal(t, p.wait(itemsOf(report())[title].Text("taskId")).Text("held.reason"), "")
	}
	testkit.Eventually(t, "the alert has sent the report", func() bool { return p.read("night.md") != "" })
	testkit.Has(t, p.read("night.md"), "## Needs you (3)", "Postgres or SQLite?", "| Show the total `", "12 in all, 8 of them verified: 8 merged, 1 question, 1 held, 1 gave up, 1 waiting")
	p.savePictureOfReport("Postgres or SQLite?", "8 merged", "1 held", "1 gave up")
	p.must(plainBinary, "stop")

	morning := report()
	items := itemsOf(morning)
	testkit.Equal(t, len(items), 12)
	for title, want := range map[string][]string{
		"Choose a database":    {"question false", "Postgres or SQLite?"},
		"Save orders":          {"waiting false", `depends on "Choose a database"`},
		"Round discounts down": {"held false", "discount", "skipped"},
		"Accept cheques":       {"gaveUp false", "takes no cheques"},
		"Retry payments":       {"merged true"},
		"Check out":            {"merged true", "1 added"},
	} {
		item := items[title]
		testkit.Has(t, item.Text("outcome")+" "+item.Text("verified")+" "+item.Text("reason")+" "+item.Text("evidence"), want...)
	}
	testkit.Has(t, items["Retry payments"].Text("evidence"), "flaky")
	testkit.Equal(t, items["Link to the sale"].Text("attempts")+items["Link to the help"].Text("attempts") != "11", true)
	for title, item := range items {
		if item.Text("outcome") == "merged" {
			testkit.Has(t, testkit.Git(t, p.dir, "show", item.Text("commit"), "--", "TODO.md"), "- [x] "+title)
			testkit.Git(t, p.dir, "merge-base", "--is-ancestor", item.Text("commit"), "main")
		}
	}
	testkit.Equal(t, morning.Text("totals.usage.inputTokens"), testkit.Parse(p.run(p.command(plainBinary, "status", "--json")).stdout).Text("usage.inputTokens"))
	printed := p.must(plainBinary, "report")
	testkit.Equal(t, strings.HasPrefix(printed, "Needs you (3)"), true)
	testkit.Equal(t, p.daemonFile().Text("pid"), "")

	p.must(plainBinary, "tasks", "answer", items["Choose a database"].Text("taskId"), "SQLite")
	p.must(plainBinary, "tasks", "retry", items["Round discounts down"].Text("taskId"), "--feedback", "Keep the test.")
	p.must(plainBinary, "tasks", "import", "TODO.md", "--merge")
	p.wait(items["Save orders"].Text("taskId"))
	p.wait(items["Round discounts down"].Text("taskId"))
	testkit.Has(t, p.must(plainBinary, "report"), "Needs you (1)", "12 in all, 11 of them verified: 11 merged, 1 gave up")
	testkit.Equal(t, p.read("TODO.md"), strings.NewReplacer("- [ ] A", "- [ ] A", "- [ ]", "- [x]").Replace(nightsBacklog))
	testkit.Equal(t, p.read("menu.txt")+testkit.Git(t, p.dir, "status", "--short"), "home\nhelp\nsale\n")
	testkit.Has(t, p.must(testkit.Tool(t, "bin/node"), "--test", "--test-reporter=tap"), "# pass 9", "# skipped 0")
}
