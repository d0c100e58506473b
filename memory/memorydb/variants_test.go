package memorydb_test

import (
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func (n notes) checkSearches(prefix bool, contents []string, cases map[string][]string) {
	n.t.Helper()
	for _, content := range contents {
		n.store(memory.Spec{Content: content})
	}
	for search, want := range cases {
		testkit.Equal(n.t, append(n.find(memorydb.Query{Search: search, Prefix: prefix}), search), append(slices.Clone(want), search))
	}
}

func TestANameFindsItselfWithANumber(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		const plain, sha256, sha1 = "the sha of a commit is long, and hard to say", "SHA256 SHA256 SHA256", "sha1"
		notes{t, db}.checkSearches(false,
			[]string{plain, sha256, sha1, "sha twice sha", "use OAuth2", "utf8mb4 columns", "HTTP2Server", "Postgres16", "shall we", "task_01MB0S78", "fade3b9c1a", "x1"},
			map[string][]string{
				"oauth": {"use OAuth2"}, "OAuth": {"use OAuth2"}, "UTF-8": {"utf8mb4 columns"}, "http": {"HTTP2Server"}, "postgres": {"Postgres16"},
				"sha": {"sha twice sha", plain, sha1, sha256}, "sha256": {sha256, "sha twice sha", plain},
				`"oauth"`: nil, "fade": nil, "x": nil, "the2": nil, "oaut": nil,
			})
	})
}

func TestAnUnfinishedWordMatchesAsAPrefix(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		all := []string{"a pars of old", "parser", "the configuration", "dark theme", "Ångström", "привет", "call readConfig", "zz9", "zzé東"}
		notes{t, db}.checkSearches(true, all, map[string][]string{
			"pars": all[:2], "pars ": all[:1], `"pars"`: all[:1], "parse": all[1:2], "configurat": all[2:3], "pars the": {all[0], all[3]},
			"ång": all[4:5], "при": all[5:6], "read_con": all[6:7], "zz": {all[7], all[8]}, "p": nil, "the confi x": nil, "%": nil,
		})
	})
}
