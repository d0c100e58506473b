package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// systemd manages a user unit.
type systemd struct{ name, file string }

func newSystemd(name string) systemd {
	home, _ := os.UserHomeDir()
	name += ".service"
	return systemd{name, filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "systemd", "user", name)}
}

const systemdUnit = `# Written by "claude-flow service install", and again by "claude-flow restart". "systemctl --user edit" makes changes that last.

[Unit]
Description=claude-flow daemon for "%s"
Documentation=man:claude-flow-service(1)
# It may have to wait for a database, a disk or another daemon.
StartLimitIntervalSec=0

[Service]
Type=exec
# systemd takes no quote or backslash in a program's own path, so sh starts it.
ExecStart=/bin/sh -c 'exec "$$@"' sh %s
SyslogIdentifier=claude-flow
Restart=on-failure
RestartSec=%.0f
# Only the daemon gets SIGTERM, so attempts have orchestrator.shutdownTimeout to finish.
KillMode=mixed
TimeoutStopSec=%.0f
# A task that runs out of memory must not take the daemon with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

func (systemd) unit(j job) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")
	var words []string
	for _, arg := range j.command {
		words = append(words, `"`+escape.Replace(arg)+`"`)
	}
	return fmt.Appendf(nil, systemdUnit, strings.ReplaceAll(j.root, "%", "%%"), strings.Join(words, " "), restartDelay.Seconds(), j.stopTimeout.Seconds())
}

func systemctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, "systemctl", append([]string{"--user", "--no-ask-password"}, args...)...)
	return err
}

func (systemd) check(ctx context.Context) error {
	if err := systemctl(ctx, "show", "--property=Version"); err != nil {
		return fmt.Errorf("your systemd does not answer (%w); log in as this user, and not through su or sudo. With no systemd, have your own init run `claude-flow start`", err)
	}
	return nil
}

// enable names the file, since the manager may not have this shell's XDG_CONFIG_HOME. It also has the manager read the file again.
func (m systemd) enable(ctx context.Context) error  { return systemctl(ctx, "enable", m.file) }
func (m systemd) disable(ctx context.Context) error { return systemctl(ctx, "disable", m.name) }
func (m systemd) start(ctx context.Context) error   { return systemctl(ctx, "start", m.name) }
func (m systemd) stop(ctx context.Context) error    { return systemctl(ctx, "stop", m.name) }

func (systemd) startAtBoot(ctx context.Context) error {
	user := strconv.Itoa(os.Getuid())
	if lingers, _ := run(ctx, "loginctl", "show-user", "--property=Linger", "--value", user); lingers == "yes" {
		return nil
	}
	if _, err := run(ctx, "loginctl", "--no-ask-password", "enable-linger", user); err != nil {
		return fmt.Errorf("it runs only while you are logged in (%w); `sudo loginctl enable-linger %s` starts it at boot", err, user)
	}
	return nil
}
