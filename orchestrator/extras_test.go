package orchestrator_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// mariaDB makes a database with a table of users, and returns a .env file that names it.
func mariaDB(t *testing.T) string {
	t.Helper()
	host, password := os.Getenv("FLOW_TEST_MYSQL_HOST"), os.Getenv("FLOW_TEST_MYSQL_PASSWORD")
	testkit.Need(t, host != "", "MariaDB, which scripts/databases starts")
	db, err := sql.Open("mysql", "flow:"+password+"@tcp("+host+")/?multiStatements=true")
	testkit.OK(t, err)
	defer db.Close()
	name := store.NewID("test")
	_, err = db.ExecContext(t.Context(), "CREATE DATABASE "+name+"; USE "+name+`;
		CREATE TABLE users (id VARCHAR(20), name TEXT, age INT); INSERT INTO users VALUES ('42', 'Zoë', 30), ('43', NULL, 31);
		CREATE FUNCTION wipe() RETURNS INT MODIFIES SQL DATA BEGIN DELETE FROM users; RETURN 1; END`)
	testkit.OK(t, err)
	return fmt.Sprintf("DB_URL=%s\nDB_NAME=%s\nDB_USER=flow\nDB_PASSWORD=%s\n", host, name, password)
}

func TestQueryDB(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	const byID = "SELECT name, age FROM users WHERE id = :user_id"
	testkit.Has(t, d.mustFail("unavailable", "query_db", `{"user_id":"42","query":%s}`, byID), "DB_URL")
	env := mariaDB(t)
	testkit.Write(t, d.dir, ".env", env)
	d.reload(`{}`)

	testkit.Has(t, d.mustFail("invalid", "query_db", `{"user_id":"42","query":"SELECT wipe(), :user_id"}`), "READ ONLY")
	for user, want := range map[any]string{"42": `[["Zoë",30]]`, 43: `[[null,31]]`, "x' OR '1'='1": `[]`} {
		result := d.call("query_db", `{"user_id":%s,"query":%s}`, user, byID)
		testkit.Equal(t, result.Text("columns")+result.Text("rows"), `["name","age"]`+want)
	}
	many := d.call("query_db", `{"user_id":"0","query":"SELECT seq FROM seq_1_to_5000 WHERE seq > :user_id"}`)
	testkit.Equal(t, fmt.Sprint(len(many.At("rows").List()), many.Text("truncated")), "1000true")

	testkit.Write(t, d.dir, ".env", strings.Replace(env, "DB_PASSWORD=", "DB_PASSWORD=wrong-password", 1))
	d.reload(`{}`)
	testkit.Lacks(t, d.mustFail("unavailable", "query_db", `{"user_id":"42","query":%s}`, byID), "wrong-password")
}
