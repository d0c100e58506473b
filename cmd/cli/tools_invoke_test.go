package cli

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func daemonWithTool(t *testing.T, level, toolResult string) *fakeDaemon {
	return newFakeDaemon(t, map[string]string{"tools/trace": `{"rule":{"level":"` + level + `"},"result":` + toolResult + `,"tool":{"name":"db","inputSchema":{"properties":{
		"sql":{"type":"string"}, "maxRows":{"type":"integer"}, "force":{"type":"boolean"}, "tables":{"type":"array","items":{"type":"string"}}, "timing":{"type":"string"}}}}}`})
}

func TestFlagsBecomeArgumentsOfTheToolsTypes(t *testing.T) {
	d := daemonWithTool(t, "allow", `{"content":[{"text":"rows"}]}`)
	for flags, want := range map[string]string{
		"--sql 1 --max-rows 1":          `{"maxRows":1,"sql":"1"}`,
		"--force --sql=--comment":       `{"force":true,"sql":"--comment"}`,
		`--tables a --tables ["b","c"]`: `{"tables":["a","b","c"]}`,
		"--tables 2024 --tables true":   `{"tables":["2024","true"]}`,
		"--timing late":                 `{"timing":"late"}`, // the tool's parameter hides the command's flag
	} {
		testkit.Equal(t, d.run(strings.Fields("tools invoke db "+flags)...), result{0, "rows\n", ""})
		testkit.Has(t, d.received("tools/trace"), `"arguments":`+want, `"mode":"run"`)
	}
	testkit.Has(t, d.run("tools", "invoke", "db", "--dry-run").stdout, "Nothing was called.")
	testkit.Has(t, d.received("tools/trace"), `"mode":"dry-run"`)
}

func TestWrongToolFlagsCallNothing(t *testing.T) {
	d := daemonWithTool(t, "allow", "{}")
	for flags, message := range map[string]string{
		"--rows 1":        "the tool has no parameter rows; it has force, maxRows",
		"--sql":           "--sql needs a value",
		"--sql a --sql b": "--sql is given twice",
		"--dir here":      "put --dir before the tool's name",
	} {
		r := d.run(strings.Fields("tools invoke db " + flags)...)
		testkit.Equal(t, r.status, 2)
		testkit.Has(t, r.stderr, message)
		testkit.Has(t, d.received("tools/trace"), `"mode":"info"`)
	}
}

func TestAFailedOrDeniedToolExitsWithOne(t *testing.T) {
	testkit.Equal(t, daemonWithTool(t, "allow", `{"isError":true,"content":[{"text":"no table"}]}`).run("tools", "invoke", "db"), result{1, "no table\n", ""})
	testkit.Equal(t, daemonWithTool(t, "deny", "{}").run("tools", "invoke", "db", "--dry-run").status, 1)
}
