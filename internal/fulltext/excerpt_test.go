package fulltext_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAnExcerptHoldsTheMatch(t *testing.T) {
	filler := strings.Repeat("é filler ", 300)
	for _, c := range []struct{ content, search, want string }{
		{"start " + filler + "the parser rejects tabs " + filler, "rejected", "parser rejects tabs"},
		{"parser " + filler + "the parser rejects tabs", "parser tabs", "parser rejects tabs"},
		{"start " + filler + "call parseConfig", "config", "parseConfig"},
		{strings.Repeat("あ", 900) + "東京" + strings.Repeat("あ", 900), "東京", "東京"},
		{"start parser " + filler + "parser", "parser", "start parser"},
		{"start " + filler, "absent", "start"},
		{"start " + filler + "we use OAuth2", "oauth", "use OAuth2"},
		{"sha256 " + filler + "plain sha", "sha", "plain sha"},
		{strings.Repeat("parser ", 50_000) + "rejects tabs", "parser tabs", "parser rejects tabs"},
	} {
		excerpt := fulltext.Parse(c.search, false).Excerpt(c.content, 200)
		testkit.Has(t, excerpt, c.want)
		testkit.Equal(t, utf8.ValidString(excerpt) && len(excerpt) < 240, true)
	}
}
