package config_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestOnlyACheckoutsOwnPlainFilesAreReadForSecrets(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "web/.env", "not a variable\nexport DB_PASS='ab$CD efg'\nHOST=localhost\n")
	testkit.Write(t, dir, ".env.example", "DB_PASS=a-sample")
	testkit.OK(t, os.Symlink(testkit.Write(t, t.TempDir(), "outside", "DB_PASS=outside"), filepath.Join(dir, ".env")))
	testkit.OK(t, syscall.Mkfifo(filepath.Join(dir, ".env.local"), 0o600))
	testkit.Equal(t, config.CheckoutSecrets(dir), []string{"ab$CD efg"})
}

func TestVariablesThatAreSecretOnlyByValueAreStillPassedOn(t *testing.T) {
	passed := []string{"DATABASE_URL=postgres://app:hunter2@db/app", "DB_PASS=swordfish"}
	environ := append(passed, "NPM_TOKEN=withheld")
	c, err := config.Load(config.Sources{Root: t.TempDir(), Environ: environ})
	testkit.OK(t, err)
	testkit.Equal(t, c.ChildEnv(environ), passed)
	testkit.Equal(t, c.Mask("hunter2 swordfish withheld"), "*** *** ***")
}
