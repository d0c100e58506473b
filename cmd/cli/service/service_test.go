package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const oddPath = `/a "shop's" 100%h $HOME ${A} ; <b>&amp; é\`

var oddJob = job{root: oddPath, command: []string{oddPath + "/claude-flow", "start", "--dir", oddPath}, stopTimeout: 45 * time.Second}

// scripts/install-trial also runs such a unit under systemd.
func TestSystemdReadsOddPathsAsText(t *testing.T) {
	testkit.NeedLinux(t)
	file := filepath.Join(t.TempDir(), "a.service")
	testkit.OK(t, write(file, 0o755, systemd{}.unit(oddJob)))
	verify := func(env ...string) string {
		command := exec.Command(testkit.Program(t, "systemd-analyze"), "verify", "--user", "--man=no", file)
		command.Env = append(env, "XDG_RUNTIME_DIR="+t.TempDir(), "HOME="+os.Getenv("HOME"))
		out, err := command.CombinedOutput()
		testkit.OK(t, err)
		return string(out)
	}
	testkit.Equal(t, verify(), "")
	// It shows an argument quoted for a shell, and before $$ becomes $.
	testkit.Has(t, verify("SYSTEMD_LOG_LEVEL=debug"), `Description: claude-flow daemon for "`+oddPath+`"`,
		`start --dir "/a \"shop's\" 100%h \$\$HOME \$\${A} ; <b>&amp; é\\"`)
}

func TestALaunchAgentHasOddPathsAsText(t *testing.T) {
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	testkit.OK(t, xml.Unmarshal(newLaunchd("a").unit(oddJob), &plist))
	testkit.Equal(t, plist.Arguments, oddJob.command)
}

func TestEachProjectHasAServiceOfItsOwn(t *testing.T) {
	one, other := For(project.Project{Root: "/a/my shop", State: "/a/s"}), For(project.Project{Root: "/b/my shop", State: "/b/s"})
	testkit.Has(t, filepath.Base(one.UnitFile), "claude-flow-my_shop-")
	testkit.Equal(t, one.UnitFile == other.UnitFile || one.RecordFile == other.RecordFile, false)
}

func TestTheDaemonGetsTheVariablesThatOutliveALogin(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "the manager's")
	t.Setenv("SHOP_TOKEN", "")
	temp := os.Getenv("TMPDIR")
	record := Record{Env: LastingEnv([]string{"SHOP_TOKEN=a=b\nSecret4f9", "SSH_AUTH_SOCK=/gone", "TMPDIR=/gone", "PWD=/a", "TMUX_PANE=%1", "CLAUDE_FLOW_OWNER_1=a"})}
	testkit.Equal(t, len(record.Env), 3)
	testkit.Equal(t, record.SecretNames(), []string{"SHOP_TOKEN"})
	testkit.OK(t, record.Enter())
	testkit.Equal(t, strings.Join([]string{os.Getenv("SHOP_TOKEN"), os.Getenv("SSH_AUTH_SOCK"), os.Getenv("TMPDIR")}, ","), "a=b\nSecret4f9,the manager's,"+temp)
}
