package extras

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestOnlyOnePlainSelectIsTaken(t *testing.T) {
	got, err := bind("select ':user_id; #', `into` FROM t WHERE id = :user_id;\n")
	testkit.OK(t, err)
	testkit.Equal(t, got, "select ':user_id; #', `into` FROM t WHERE id = ?")
	for _, query := range []string{
		"DELETE FROM t WHERE id = :user_id", "SELECT :user_id; DROP TABLE t", "SELECT 1", "SELECT :user_id, :user_id", "SELECT ':user_id'",
		"SELECT :user_ids", "SELECT 1 -- :user_id", "SELECT :user_id /*! INTO OUTFILE 'x' */", "SELECT :user_id INTO OUTFILE 'x'",
		"SELECT load_file(:user_id)", "SELECT :user_id FROM t FOR UPDATE", `SELECT '\', :user_id`, "SELECT ?, :user_id",
	} {
		if _, err := bind(query); !fault.Is(err, fault.Invalid) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}
