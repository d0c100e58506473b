package service

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// Record is how a service's daemon is started.
type Record struct {
	// Config is the settings file, unless that is the default one.
	Config string `json:"config,omitempty"`
	// Public says that it has a public port. Flags are the settings that outrank all others, by key.
	Public bool              `json:"public,omitempty"`
	Flags  map[string]string `json:"flags,omitempty"`
	// Auth and TLS say what guarded that port when the record was written, so that no later record drops either by mistake.
	Auth bool              `json:"auth,omitempty"`
	TLS  bool              `json:"tls,omitempty"`
	Env  map[string]string `json:"env"`
}

// sessionVariables describe a terminal, a login or a process, which the service outlives.
var sessionVariables = strings.Fields(`_ PWD OLDPWD SHLVL TERM TERM_* COLORTERM TMUX* STY GPG_TTY DISPLAY WAYLAND_DISPLAY XAUTHORITY
	SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_* XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS INVOCATION_ID JOURNAL_STREAM NOTIFY_SOCKET
	MANAGERPID SYSTEMD_EXEC_PID XPC_* CLAUDE_FLOW_OWNER_*`)

// LastingEnv returns the variables of environ that still mean something after a reboot.
func LastingEnv(environ []string) map[string]string {
	env := map[string]string{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); name != "" && !proc.NameMatches(name, sessionVariables) {
			env[name] = value
		}
	}
	return env
}

// SecretNames returns the names of its variables that hold a secret.
func (r Record) SecretNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Env)), func(name string) bool { return len(secret.FromEnv([]string{name + "=" + r.Env[name]})) == 0 })
}

func (r Record) encode() ([]byte, error) {
	for name, value := range r.Env {
		if !utf8.ValidString(name + value) {
			return nil, fmt.Errorf("the variable %q is not UTF-8, so it cannot be saved for the service; unset it", name)
		}
	}
	return json.MarshalIndent(r, "", "  ")
}

// ReadRecord reads a Service's RecordFile.
func ReadRecord(path string) (record Record, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return record, fmt.Errorf("cannot read the service's record (%w); run `claude-flow service uninstall`, and install it again", err)
	}
	return record, nil
}

// Enter gives this process the variables of a record, over those of the manager.
func (r Record) Enter() error {
	for name, value := range r.Env {
		if name == "SSH_AUTH_SOCK" || name == "TMPDIR" { // which may have gone with the login that they came from
			if _, err := os.Stat(value); err != nil && (name == "TMPDIR" || os.Getenv(name) != "") {
				continue
			}
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("cannot set the variable %q: %w", name, err)
		}
	}
	return nil
}
