// Package service has the user's service manager run a project's daemon: systemd on Linux, and launchd on macOS.
//
// A service is two files. The unit holds only a command line, since other users may be able to read it. That names
// the Record, a private file with the daemon's variables and flags. Start at Service.Install; Record.Enter is the daemon's end.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Flag gives `start` the path of a Record.
const Flag = "service"

// restartDelay is how long the manager waits after a crash, or after a start that failed.
const restartDelay = 5 * time.Second

// Service is a project's service, installed or not.
type Service struct {
	// Name is what the manager knows it by, and UnitFile is where its unit goes.
	Name, UnitFile string
	// RecordFile is where no sandboxed process can read it.
	RecordFile string

	project project.Project
	manager manager
}

// A manager is systemd or launchd, for one service.
type manager interface {
	unit(job) []byte
	// check fails if the manager does not answer.
	check(context.Context) error
	// enable follows a change of the unit, and starts nothing. disable comes before its removal.
	enable(context.Context) error
	disable(context.Context) error
	// start and stop do nothing if that is how things are.
	start(context.Context) error
	stop(context.Context) error
	// startAtBoot returns why the service will start only at a login, or nil.
	startAtBoot(context.Context) error
}

// job is what a unit says.
type job struct {
	root        string
	command     []string
	stopTimeout time.Duration
}

var unsafeInName = text.LazyRegexp(`[^A-Za-z0-9_-]+`)

// For returns a project's service. It asks nothing of the manager.
func For(p project.Project) *Service {
	name := fmt.Sprintf("claude-flow-%.40s-%.4x", unsafeInName().ReplaceAllString(filepath.Base(p.Root), "_"), sha256.Sum256([]byte(p.State)))
	s := &Service{Name: name, RecordFile: filepath.Join(project.UserDir(), "services", name+".json"), project: p}
	if runtime.GOOS == "darwin" {
		m := newLaunchd(name)
		s.manager, s.UnitFile = m, m.file
	} else {
		m := newSystemd(name)
		s.manager, s.UnitFile = m, m.file
	}
	return s
}

// Unit returns the unit that runs this program, and gives its attempts shutdownTimeout to end.
func (s *Service) Unit(shutdownTimeout time.Duration) ([]byte, error) {
	self, err := launch.Program()
	if err != nil {
		return nil, err
	}
	command := []string{self, "start", "--dir", s.project.Root, "--data-dir", s.project.State, "--" + Flag, s.RecordFile}
	for _, arg := range command {
		if !utf8.ValidString(arg) || strings.ContainsFunc(arg, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, fmt.Errorf("a service cannot name the path %q, which has a control character or is not UTF-8; rename the folder", arg)
		}
	}
	return s.manager.unit(job{root: s.project.Root, command: command, stopTimeout: shutdownTimeout + 15*time.Second}), nil
}

// Install writes the service's files and enables it, or replaces those that it has. It starts nothing.
func (s *Service) Install(ctx context.Context, record Record, shutdownTimeout time.Duration) error {
	unit, err := s.Unit(shutdownTimeout)
	if err != nil {
		return err
	}
	saved, err := record.encode()
	if err != nil {
		return err
	}
	if err := s.manager.check(ctx); err != nil {
		return err
	}
	wasInstalled := s.Installed()
	if err = write(s.RecordFile, 0o700, saved); err == nil {
		err = write(s.UnitFile, 0o755, unit)
	}
	if err == nil {
		err = s.manager.enable(ctx)
	}
	if err != nil && !wasInstalled {
		return errors.Join(err, s.removeFiles())
	}
	return err
}

// write gives the file the folder's mode, less the right to execute.
func write(path string, folderMode fs.FileMode, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), folderMode)
	if err == nil {
		err = document.Replace(path, folderMode&^0o111, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot write the service's file: %w", err)
	}
	return nil
}

// Installed reports whether the project has a service.
func (s *Service) Installed() bool {
	_, err := os.Stat(s.RecordFile)
	return err == nil
}

// StartAtBoot asks that the service run while its user is not logged in. Its error says what the user can do.
func (s *Service) StartAtBoot(ctx context.Context) error { return s.manager.startAtBoot(ctx) }

// Stop keeps the manager from starting the daemon again, until Start or a reboot.
func (s *Service) Stop(ctx context.Context) error { return s.manager.stop(ctx) }

// Uninstall stops the service, and removes its files even if the manager does not answer.
func (s *Service) Uninstall(ctx context.Context) error {
	var err error
	if _, missing := os.Stat(s.UnitFile); missing == nil {
		if err = s.manager.stop(ctx); err == nil {
			err = s.manager.disable(ctx)
		}
	}
	return errors.Join(err, s.removeFiles())
}

func (s *Service) removeFiles() (err error) {
	for _, path := range []string{s.UnitFile, s.RecordFile} {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// ManagerError is a failure of systemctl, loginctl or launchctl.
type ManagerError struct{ error }

func run(ctx context.Context, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	said := strings.Join(strings.Fields(string(out)), " ")
	if err != nil && said != "" {
		return "", ManagerError{fmt.Errorf("%s: %s", program, said)}
	} else if err != nil {
		return "", ManagerError{fmt.Errorf("%s: %w", program, err)}
	}
	return said, nil
}
