package gateway

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func loadText(t *testing.T, content string) ([]serverConfig, error) {
	env := map[string]string{"HOST": "localhost", "API_TOKEN": "hunter2"}
	servers, _, err := loadServers(testkit.Write(t, t.TempDir(), "mcp-servers.yaml", content), func(name string) string { return env[name] })
	return servers, err
}

func TestServersMayBeListedOrMappedByID(t *testing.T) {
	for _, content := range []string{
		`servers: [{id: " a ", command: x, tool_prefix: p-}, {id: b, command: x, enabled: false}]`,
		`mcpServers: {a: {command: x, tool_prefix: p}, b: {command: x, disabled: true}}`,
	} {
		servers, err := loadText(t, content)
		testkit.OK(t, err)
		testkit.Equal(t, servers, []serverConfig{{ID: "a", Command: "x", Prefix: "p"}})
	}
}

func TestAMistakeInTheFileIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		`other: 1`:                                                   "must have servers",
		`servers: [{id: "a b", command: x}]`:                         "may hold only letters",
		`servers: [{id: custom, command: x}]`:                        "is taken",
		`servers: [{id: a, command: x, sandbox: {hide: [b]}}]`:       "sandbox.hide is not a key",
		`mcpServers: {a: {command: x, sandbox: {wirte: [b]}}}`:       "did you mean write?",
		`servers: [{id: a, command: x, sandbox: {mode: none}}]`:      "sandbox.mode",
		`servers: [{id: a, command: x, sandbox: off}]`:               "sandbox must be",
		`servers: [{id: a, command: x, sandbox: {read: ["*.pem"]}}]`: "sandbox.read takes plain paths",
		`servers: [{id: a, url: x, sandbox: {write: [b]}}]`:          "only sandbox.mode applies",
		`servers: [{id: a}]`:                                         "either a command or a url",
		`servers: [{id: a, command: x}, {id: a, command: y}]`:        "is taken",
	} {
		_, err := loadText(t, content)
		testkit.Fails(t, err, want)
	}
}

func TestVariablesAreExpandedAndSecretsCollected(t *testing.T) {
	servers, err := loadText(t, `servers: [{id: a, command: x, args: ["${HOST}", "${env:API_TOKEN}", "${UNSET:-default}", "$${HOST}"], env: {DB_PASSWORD: literal}}]`)
	testkit.OK(t, err)
	testkit.Equal(t, servers[0].Args, []string{"localhost", "hunter2", "default", "${HOST}"})
	testkit.Equal(t, servers[0].Secrets, []string{"hunter2", "literal"})
}

func TestAnUnusableServerDoesNotBreakTheFile(t *testing.T) {
	for fields, want := range map[string]string{
		`command: "${B}${A}${B}"`:           "it needs A and B,",
		`command: x, type: sse`:             "sse needs a url",
		`url: x, oauth: {client_secret: s}`: "needs oauth.client_id",
		`command: claude-flow, args: [mcp]`: "this daemon itself",
	} {
		servers, err := loadText(t, "servers: [{id: a, "+fields+"}]")
		testkit.OK(t, err)
		testkit.Has(t, servers[0].Unusable, want)
	}
}
