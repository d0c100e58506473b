package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

func TestEveryCommandHasExamplesThatUseItsOwnFlags(t *testing.T) {
	flagName := regexp.MustCompile(` --([a-z-]+)`)
	var check func(command *cobra.Command)
	check = func(command *cobra.Command) {
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for _, child := range command.Commands() {
			if child.Name() != "completion" { // its subcommands are cobra's
				check(child)
			}
		}
		if command.HasSubCommands() || command.Name() == "invoke" { // their examples show a subcommand's or a tool's flags
			return
		}
		for _, match := range flagName.FindAllStringSubmatch(command.Example, -1) {
			if flag := command.Flag(match[1]); flag == nil || flag.Hidden {
				t.Errorf("%s has no flag --%s", command.CommandPath(), match[1])
			}
		}
	}
	check(Tree())
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	d := newFakeDaemon(t, nil)
	for line, message := range map[string]string{
		"nonsense":                         `unknown command "nonsense"`,
		"agents":                           "agents needs one of these after it: list, spawn, info, terminate",
		"tasks lisst":                      "there is no tasks lisst; did you mean list?",
		"config xyzzy":                     "there is no config xyzzy; there are get, validate, update, reload",
		"tasks show":                       "the form is: claude-flow tasks show ID\nSee `claude-flow tasks show --help`.",
		"tasks create":                     "say what to do",
		"tasks list --limit 0":             "it must be at least 1",
		"events --since x":                 "it must be a whole number",
		"events --limit 0":                 "--limit 1 or more",
		"approvals decide 5TR1GA":          "say which with --allow",
		"config update port 1":             "a key names its section too",
		"memory export notes.xlsx":         "an export cannot be .xlsx",
		"mcp-call tasks/list {":            "the params are not valid JSON",
		"workflow schedule nightly":        "give either a cron line",
		"run release --merge":              "are for a prompt",
		"run release --param x":            `--param takes name=value, not "x"`,
		"run flows/missing.yaml":           "there is no file flows/missing.yaml",
		"run release --team 0":             "--team must be 1 or more",
		"init --editor emacs":              `not "emacs"`,
		"backup shop.db":                   "backup works on the daemon's own machine",
		"tools invoke db-query select-one": `"select-one" is not a flag`,
	} {
		t.Run(line, func(t *testing.T) {
			r := d.run(strings.Fields(line)...)
			testkit.Equal(t, r.status, 2)
			testkit.Equal(t, r.stdout, "")
			testkit.Has(t, r.stderr, message)
		})
	}
}

func TestFailuresExitWithOne(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{"tools/call": `{"isError":true}`})
	testkit.Equal(t, d.run("tasks", "show", "7QK2MD"), result{1, "", "claude-flow: there is no such thing (not_found, -32004)\n"})
	testkit.Equal(t, d.run("mcp-call", "tools/call", "{}"), result{1, "{\n  \"isError\": true\n}\n", ""})

	r := runCLI(t, "--dir", t.TempDir(), "status")
	testkit.Equal(t, r.status, 1)
	testkit.Has(t, r.stderr, "no daemon is running")
}

func TestStoppingNoDaemonSucceeds(t *testing.T) {
	testkit.Equal(t, runCLI(t, "--dir", t.TempDir(), "stop"), result{0, "", "No daemon is running.\n"})
}

func TestErrorsAreWordedForTheShell(t *testing.T) {
	for _, c := range []struct {
		json bool
		err  error
		want string
	}{
		{false, errors.New("it \x1b[2Jbroke"), "claude-flow: it broke\n"},
		{false, &mcp.Error{Kind: "conflict", Code: -32005, Message: "stop it with tasks/cancel"}, "stop it with `claude-flow tasks cancel` (conflict, -32005)\n"},
		{false, &mcp.Error{Kind: "rate_limited", Message: "wait a little", RetryAfter: time.Second}, "wait a little, which is 1s"},
		{false, &mcp.Error{Kind: "invalid", Code: -32602, Message: "a; b; try again", Problems: []string{"a", "b"}}, "2 problems (invalid, -32602):\n  a\n  b\ntry again\n"},
		{true, &mcp.Error{Kind: "not_found", Message: "gone"}, `{"code":-32004,"message":"gone"`},
	} {
		_, stderr := capture(t, func() { (&app{json: c.json}).printError(c.err) })
		testkit.Has(t, stderr, c.want)
	}
}

func TestOnlyUnprocessedRequestsAreRetried(t *testing.T) {
	refused := fmt.Errorf("dial: %w", syscall.ECONNREFUSED)
	testkit.Equal(t, refusedUnprocessed(refused), true)
	testkit.Equal(t, refusedUnprocessed(&mcp.Error{Message: fault.Stopping}), true)
	testkit.Equal(t, refusedUnprocessed(noRetry{refused}), false)
	testkit.Equal(t, refusedUnprocessed(syscall.ECONNRESET), false)
	testkit.Equal(t, refusedUnprocessed(nil), false)
}
