package cli

import (
	"os"
	"strings"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// sandbox says what this machine's sandbox stops, and lists each way in which the settings loosen it.
func (c *findings) sandbox(config sandbox.Config) {
	settings := config.Settings
	if settings.Off() {
		c.warn("sandbox", "it is off, so agents and the code that they write have all of your rights", "remove sandbox.mode from the settings")
		return
	}
	if err := config.Check(); err != nil {
		c.failFromError("sandbox", err.Error(), "")
		return
	}
	support := sandbox.Supported()
	stops := "reading and writing outside a task"
	if support.Signals {
		stops += ", signals to other processes"
	}
	if support.Sockets || len(settings.Sockets) == 0 {
		stops += ", and Unix sockets such as Docker's"
	}
	c.ok("sandbox", support.Name+" stops "+stops)
	if !support.Signals {
		c.warn("sandbox", "signals are stopped only to processes that were running before the agent's", "use Linux 6.12 or later")
	}
	switch {
	case support.Sockets:
	case len(settings.Sockets) == 0:
		c.warn("sandbox", "sockets are all or nothing on this kernel, so tests cannot use Unix sockets of their own", "if they must, list one in sandbox.sockets")
	default:
		c.warn("sandbox", "sockets are all or nothing on this kernel, so sandbox.sockets opens every one, Docker's and ssh-agent's too", "remove it, unless your tests need it")
	}
	if !support.Ports {
		c.warn("sandbox", "checks cannot be kept to their own ports here, so they run one at a time", "")
	}
	switch {
	case sandbox.CanCover():
	case settings.AllowUnprotectedRoot:
		c.warn("sandbox", "sandbox.allowUnprotectedRoot lets an agent that works in the root write the state folder and git's hooks, and so leave the sandbox", "remove it, and give tasks branches")
	default:
		c.warn("sandbox", "you may not make namespaces here, so a task waits if its agent would work in the root, beside the state folder or git's hooks",
			"keep the project in git, and do not use the workspace shared; or set sandbox.allowUnprotectedRoot")
	}
	c.exceptions(config, "sandbox.read", settings.Read)
	c.exceptions(config, "sandbox.write", settings.Write)
	c.exceptions(config, "sandbox.sockets", settings.Sockets)
}

func (c *findings) exceptions(config sandbox.Config, key string, written []string) {
	paths := config.Paths(written)
	if len(paths) > 0 {
		c.warn("sandbox", key+" lets agents reach "+strings.Join(paths, ", "), "")
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			c.warn("sandbox", key+" names "+path+", which does not exist and so allows nothing", "create it, or correct the setting")
		}
	}
}
