package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/project"
)

const (
	// failureFile is where the daemon says why it cannot start, since it is no child of the command that waits for it.
	failureFile  = "service-failure"
	startTimeout = time.Minute
)

// Start has the manager start the daemon, and returns once the project has one. The caller must not hold the start lock.
func (s *Service) Start(ctx context.Context) (*project.Daemon, error) {
	late := fmt.Errorf("the service %s has not started its daemon; `claude-flow logs` or the manager's own log says why", s.Name)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, late)
	defer cancel()
	_ = os.Remove(s.project.File(failureFile)) // there is usually none
	var asked time.Time
	for ctx.Err() == nil {
		if time.Since(asked) > time.Second { // again, since the manager does nothing while the last daemon's process is still ending
			if err := s.manager.start(ctx); err != nil {
				return nil, err
			}
			asked = time.Now()
		}
		if d, err := s.project.Daemon(ctx); d != nil || err != nil {
			return d, err
		}
		if failure, err := os.ReadFile(s.project.File(failureFile)); err == nil {
			return nil, errors.New(string(failure))
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, context.Cause(ctx)
}

// ReportFailure tells Start why the daemon has ended.
func ReportFailure(p project.Project, failure error) {
	_ = p.Save(failureFile, []byte(failure.Error())) // it is in the log too
}

// LogToFile points standard error at the project's log, which is where `claude-flow logs` looks.
func LogToFile(p project.Project) error {
	if err := p.Prepare(); err != nil {
		return err
	}
	log, err := p.OpenLog()
	if err != nil {
		return fmt.Errorf("cannot open the log: %w", err)
	}
	defer log.Close()
	return unix.Dup2(int(log.Fd()), unix.Stderr)
}
