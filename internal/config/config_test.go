package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func load(t *testing.T, file, dotenv string, environ []string, flags map[string]string) (*config.Config, error) {
	t.Helper()
	root := t.TempDir()
	testkit.Write(t, root, "claude-flow.config.json", file)
	testkit.Write(t, root, ".env", dotenv)
	return config.Load(config.Sources{Root: root, Environ: environ, Flags: flags})
}

func TestAFlagBeatsTheEnvironmentThenDotEnvThenTheFile(t *testing.T) {
	const file = `{"mcp":{"port":1}}`
	for want, sources := range map[int]struct {
		dotenv  string
		environ []string
		flags   map[string]string
	}{
		1: {},
		2: {dotenv: "\uFEFFexport CLAUDE_FLOW_MCP_PORT=2\r\n"},
		3: {"CLAUDE_FLOW_MCP_PORT=2", []string{"MCP_PORT=3"}, nil},
		4: {"", []string{"MCP_PORT=3", "CLAUDE_FLOW_MCP_PORT=4"}, nil},
		5: {"", []string{"CLAUDE_FLOW_MCP_PORT=4"}, map[string]string{"mcp.port": "5"}},
	} {
		c, err := load(t, file, sources.dotenv, sources.environ, sources.flags)
		testkit.OK(t, err)
		testkit.Equal(t, c.MCP.Port, want)
	}
}

func TestVariables(t *testing.T) {
	c, err := load(t, `{"orchestrator":{"verify":["echo $${HOME} ${WORD}"]},"memory":{"backend":"sqlite"}}`, "WORD=hello", []string{
		"MCP_COMMUNICATION=Streamable_HTTP", "CLAUDE_FLOW_MCP_LOAD_BALANCER_ENABLED=false", "CLAUDE_FLOW_ORCHESTRATOR_IDLE_EXIT=2d",
		"CLAUDE_FLOW_MCP_AUTH_ENABLED=true", "CLAUDE_FLOW_MCP_AUTH_TOKENS=the-first-token, the-second-token", "CLAUDE_FLOW_MCP_PROT=1", "CLAUDE_FLOW_TASK_ID=x",
	}, nil)
	testkit.OK(t, err)
	testkit.Equal(t, c.Orchestrator.Verify, []string{"echo ${HOME} hello"})
	testkit.Equal(t, c.MCP.LoadBalancer.Enabled, false)
	testkit.Equal(t, c.Orchestrator.IdleExit.Std(), 48*time.Hour)
	testkit.Equal(t, c.MCP.Auth.Tokens, []config.Token{{Token: "the-first-token", Permissions: []string{"*"}}, {Token: "the-second-token", Permissions: []string{"*"}}})
	testkit.Equal(t, c.Warnings, []string{"the variable CLAUDE_FLOW_MCP_PROT names no setting and has no effect", "the setting memory.backend is unknown and has no effect"})
}

func TestAWrongSettingIsNamedAndNoSecretIsShown(t *testing.T) {
	for file, want := range map[string]string{
		`{"mcp":{"port":"many"}}`:                                   "mcp.port must be a whole number",
		`{"mcp":{"port":70000}}`:                                    "at most 65535",
		`{"mcp":{"host":"${NOT_SET}"}}`:                             "mcp.host uses ${NOT_SET}, which is not set",
		`{"mcp":{"auth":{"enable":true}}}`:                          "mcp.auth.enable is not a setting",
		`{"terminal":{"allowCommands":[]}}`:                         "terminal.allowCommands is not a setting",
		`{"mcp":{"auth":{"enabled":true}}}`:                         "nobody could sign in",
		`{"mcp":{"auth":"hunter2-hunter2"}}`:                        "mcp.auth must be an object",
		`{"mcp":{"auth":{"tokens":[{"token":"hunter2-hunter2"}]}}}`: "Missing required field: mcp.auth.tokens[0].permissions",
		`{"mcp":{"auth":{"users":[{"username":"a","passwordHash":"hunter2-hunter2","permissions":[]}]}}}`: "not a bcrypt hash",
		`{"mcp":{"auth":{"enabled":true,"method":"oauth","issuer":"https://id.example"}}}`:                "mcp.auth.audience is needed",
		`{"mcp":{"auth":{"enabled":true,"method":"oauth","issuer":"http://id.example","audience":"a"}}}`:  "https URL",
		`{"mcp":{"corsOrigins":["example.com"]}}`:                                                         "mcp.corsOrigins",
		`{"runtimes":{"claude":{"permissions":"some"}}}`:                                                  "runtimes.claude.permissions",
		`{"mcp":{"auth":{"tokens":["$TOKEN"]}}}`:                                                          "write ${NAME}",
		`{"mcp":{"auth":{"tokens":[{"token":"a","name":"cli","permissions":[]}]}}}`:                       "another caller has",
		`[1]`:       "must hold an object",
		`{"mcp": {`: "not valid JSON or YAML",
	} {
		_, err := load(t, file, "", nil, nil)
		testkit.Fails(t, err, want)
		testkit.Lacks(t, err.Error(), "hunter2")
	}
	for dotenv, want := range map[string]string{
		"A=1\nCLAUDE_FLOW_MCP_AUTH_TOKENS=\"hunter2":            "line 2 of .env",
		`CLAUDE_FLOW_MCP_AUTH_TOKENS=[{"token":"hunter2"},]`:    "not valid JSON",
		"CLAUDE_FLOW_MCP_AUTH_ENABLE=true":                      "never passed over",
		"ANY=hunter2\nCLAUDE_FLOW_TERMINAL_ALLOWED_COMMAND=git": "never passed over",
		"ANY=hunter2": "logging.level is wrong once",
	} {
		_, err := load(t, `{"logging":{"level":"${ANY}"}}`, dotenv, nil, nil)
		testkit.Fails(t, err, want)
		testkit.Lacks(t, err.Error(), "hunter2")
	}
}

func TestDotEnvIsLiteralAndMayBeAnApplications(t *testing.T) {
	c, err := load(t, "{}", "A=ab$CD\nMY-VAR=1\nB=\"two\n${A} lines\"\nFOO\nC='$2y$10'\n", nil, nil)
	testkit.OK(t, err)
	testkit.Equal(t, []string{c.Getenv("A"), c.Getenv("B"), c.Getenv("C")}, []string{"ab$CD", "two\n${A} lines", "$2y$10"})
	testkit.Has(t, strings.Join(c.Warnings, "\n"), "line 2 of .env", "line 5 of .env")
}

func TestTheManualNamesEverySetting(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "settings.md"))
	testkit.OK(t, err)
	var visit func(s *schema.Schema, key string)
	visit = func(s *schema.Schema, key string) {
		if s.Properties == nil {
			testkit.Has(t, string(manual), "`"+key[1:]+"`")
		}
		for name, property := range s.Properties {
			visit(property, key+"."+name)
		}
	}
	visit(schema.Must(schema.Input[config.Config]()), "")
}

func TestASettingGivenTwiceIsAnErrorThatNamesBothLines(t *testing.T) {
	for file, want := range map[string]string{
		"{\n\"orchestrator\": {\"verify\": [\"make\"]},\n\"mcp\": {},\n\"orchestrator\": {}\n}": "orchestrator is given twice, on lines 2 and 4",
		"{\"Orchestrator\": {\"verify\": [\"make\"]},\n\"orchestrator\": {}}":                   "Orchestrator is given twice, on lines 1 and 2",
		"// ours\n{\"mcp\": {\"max_sessions\": 1,\n\"MaxSessions\": 2}}":                        "given twice, on lines 2 and 3",
		"runtimes:\n  mine:\n    command: a\n    COMMAND: b":                                    "runtimes.mine.COMMAND is given twice, on lines 3 and 4",
	} {
		_, err := load(t, file, "", nil, nil)
		testkit.Fails(t, err, want)
	}
}

func TestAVariableWithNoOneValueIsNeverUsed(t *testing.T) {
	for dotenv, want := range map[string]string{
		"CLAUDE_FLOW_MCP_PORT=1\n\nCLAUDE_FLOW_MCP_PORT=2":              "on lines 1 and 3",
		"CLAUDE_FLOW_MCP_MAX_SESSIONS=1\nCLAUDE_FLOW_MCP_MAXSESSIONS=2": "on lines 1 and 2",
		"MCP_PORT=1\nexport MCP_PORT=2":                                 "MCP_PORT is given twice",
		"A=1\nCLAUDE_FLOW_ORCHESTRATOR_VERIFY=grep caf\xe9":             "line 2 of .env is not UTF-8",
		"M\x00C\x00P\x00_\x00P\x00O\x00R\x00T\x00=\x001\x00":            "line 1 of .env is not UTF-8",
	} {
		_, err := load(t, "{}", dotenv, nil, nil)
		testkit.Fails(t, err, want)
	}
	const uses = `{"orchestrator": {"verify": ["echo ${WORD}"]}}`
	for dotenv, want := range map[string]string{"WORD=a\nWORD=b": "WORD is given twice, on lines 1 and 2", "WORD=\"a\ncaf\xe9\"": "line 2 of .env is not UTF-8"} {
		_, err := load(t, uses, dotenv, nil, nil)
		testkit.Fails(t, err, want)

		c, err := load(t, "{}", dotenv, nil, nil) // it is only the application's
		testkit.OK(t, err)
		testkit.Has(t, strings.Join(c.Warnings, "\n"), want)
		testkit.Equal(t, c.Getenv("WORD"), "")
		testkit.Fails(t, c.CheckVariables("WORD"), want)

		c, err = load(t, uses, dotenv, []string{"WORD=c"}, nil)
		testkit.OK(t, err)
		testkit.Equal(t, c.Orchestrator.Verify, []string{"echo c"})
	}
	c, err := load(t, "{}", "MCP_PORT=1\nMCP_PORT='1'\nword=a\nWORD=b", nil, nil)
	testkit.OK(t, err)
	testkit.Equal(t, len(c.Warnings), 0)
}

func TestADurationThatSeemsToLackItsUnitIsNamed(t *testing.T) {
	for written, named := range map[string]bool{`3600`: true, `"1800"`: true, `86400`: true, `300000`: false, `3600000`: false, `"3.6s"`: false} {
		c, err := load(t, `{"orchestrator": {"task_timeout": `+written+`}}`, "", nil, nil)
		testkit.OK(t, err)
		testkit.Equal(t, len(c.Warnings) == 1, named)
	}
	_, err := load(t, `{"orchestrator": {"retention": 7776000}}`, "", nil, nil) // 90 days in seconds
	testkit.Fails(t, err, "orchestrator.retention is only 2h9m36s, since a bare number is milliseconds")
	for _, key := range config.Keys() {
		shape := schema.Must(schema.Input[config.Config]())
		for name := range strings.SplitSeq(key, ".") {
			shape = shape.Properties[name]
		}
		if schema.IsDuration(shape) && key != "orchestrator.retention" { // for which so little is an error
			c, err := load(t, "{}", "", nil, map[string]string{key: "3600"})
			testkit.OK(t, err)
			testkit.Equal(t, c.Warnings, []string{key + ` is only 3.6s, since a bare number is milliseconds; give 3600 a unit, as in "3600s"`})
		}
	}
}
