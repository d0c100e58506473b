package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// launchd manages a launch agent.
type launchd struct{ label, domain, file string }

func newLaunchd(name string) launchd {
	home, _ := os.UserHomeDir()
	return launchd{name, "gui/" + strconv.Itoa(os.Getuid()), filepath.Join(home, "Library", "LaunchAgents", name+".plist")}
}

// Unless the ProcessType is Interactive, launchd limits the CPU and the disk for the daemon and for every build that it runs.
const launchdAgent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%.0f</integer>
	<key>ExitTimeOut</key><integer>%.0f</integer>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

func (m launchd) unit(j job) []byte {
	var args strings.Builder
	for _, arg := range j.command {
		fmt.Fprintf(&args, "\t\t<string>%s</string>\n", html.EscapeString(arg))
	}
	return fmt.Appendf(nil, launchdAgent, m.label, args.String(), restartDelay.Seconds(), j.stopTimeout.Seconds())
}

func launchctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, "launchctl", args...)
	return err
}

func (m launchd) target() string { return m.domain + "/" + m.label }

func (m launchd) isLoaded(ctx context.Context) bool {
	return launchctl(ctx, "print", m.target()) == nil
}

func (m launchd) check(ctx context.Context) error {
	if err := launchctl(ctx, "print", m.domain); err != nil {
		return fmt.Errorf("your launchd does not answer (%w); log in at the Mac's own screen first", err)
	}
	return nil
}

func (m launchd) enable(ctx context.Context) error { return launchctl(ctx, "enable", m.target()) }

// disable has nothing to do, since an agent with no file is not loaded again.
func (launchd) disable(context.Context) error { return nil }

func (m launchd) start(ctx context.Context) error {
	if m.isLoaded(ctx) {
		return launchctl(ctx, "kickstart", m.target())
	}
	return launchctl(ctx, "bootstrap", m.domain, m.file)
}

// stop unloads the agent, so that the next start reads its file again.
func (m launchd) stop(ctx context.Context) error {
	if !m.isLoaded(ctx) {
		return nil
	}
	return launchctl(ctx, "bootout", m.target())
}

func (launchd) startAtBoot(context.Context) error {
	return errors.New("after a reboot, macOS starts it only once you have logged in")
}
