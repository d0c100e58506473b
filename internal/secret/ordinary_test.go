package secret_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAnOrdinaryDotenvFileHasNoSecrets(t *testing.T) {
	const random = "9f86d081884c7d659a2feaa0c55ad015"
	for _, variable := range strings.Fields(`
		SORT_KEY=created_at CACHE_KEY=sessions SONAR_PROJECT_KEY=shop-api TOKEN_HEADER=Authorization SECRET_NAME=prod/shop PASSWORD_HASHER=bcrypt
		TOKENIZER=cl100k_base TOKEN_ISSUER=https://auth.example.com GOOGLE_APPLICATION_CREDENTIALS=config/account.json SSL_KEY=server.pem
		OPENAI_API_KEY=your-api-key-here API_TOKEN=<token> JWT_SECRET=replace_me DB_PASSWORD=password123 DB_PASS=123456
		DATABASE_URL=postgres://shopapp:shopapp@localhost/shopapp
		TOOL_SHA256=` + random + ` IMAGE=shop@sha256:` + random + ` TENANT_IDS=` + random + ` CONTRACT_ADDRESS=0x` + random) {
		if found := secret.FromDotenv([]string{variable}); len(found) > 0 {
			t.Errorf("%s has the secrets %q", variable, found)
		}
	}
	for _, variable := range strings.Fields(`API_KEY=swordfish DB_PASSWORD=yourself1 DB_PASSWORD=hunter2.key SECRET_NAME_2=swordfish
		TOKEN_HEADER=` + random + ` CACHE_KEY=` + random + ` HASH_SALT=` + random + ` PASSWORD_HASH=` + random) {
		if len(secret.FromDotenv([]string{variable})) == 0 {
			t.Errorf("%s has no secret", variable)
		}
	}
}

func TestExamplesAndNamesAreNoTokens(t *testing.T) {
	const header = `"-----BEGIN PRIVATE` + ` KEY-----"`
	for _, text := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE",
		"sk-" + "ant-your-api-key-goes-here", "sk-" + "ant-api03-" + strings.Repeat("x", 30), "glpat-" + "YOUR_ACCESS_TOKEN_HERE",
		"ghp_" + strings.Repeat("0", 36), "ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz", "xoxb-" + "1234-test-bot-token",
		"eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxMjM0NTY3ODkwIn0.dozjgNryP4J3jVmNHl0w5N_XgL0n3I9PlFUP0THsR8U",
		`class="sk-admin-sidebar-navigation-item"`, "npm_config_registry…",
		header + "\n// " + strings.Repeat("=", 60), header + "\n// See example.com/shop/service/blob/main/internal/keys/Parse.go",
	} {
		testkit.Equal(t, secret.NewSet(nil).Mask(text), text)
	}
}

func TestAScanFindsOnlyWholeSecrets(t *testing.T) {
	var found []string
	set := secret.NewSet([]string{"postgres://ann:hunter2@db/shop"})
	testkit.OK(t, set.Scan(strings.NewReader("Use postgres://… or "+token), func(value, _ string, _ int) { found = append(found, value) }))
	testkit.Equal(t, found, []string{token})
}
