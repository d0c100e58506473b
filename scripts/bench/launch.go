package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// launchesPerTrial does not count the warm-up launch, which creates the state and fills the page cache.
const launchesPerTrial = 5

// startGate delays a command until it reads a line, so that the time to create the peer's namespaces is not counted.
var startGate = []string{"/bin/sh", "-c", `echo; read -r go; exec "$@"`, "gate"}

// session is an MCP server on stdio.
type session struct {
	*process
	lastID int
}

// launch starts a server, and returns the time from its exec to its answer to initialize.
func (t *trial) launch(ctx context.Context, dir string, sandbox, argv []string) (*session, time.Duration, error) {
	cmd := t.command(ctx, dir, slices.Concat(sandbox, startGate, argv)...)
	if sandbox != nil {
		cmd.Cancel = func() error { return cmd.Process.Kill() } // unshare ignores SIGTERM
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	p, err := t.spawn(cmd)
	if err != nil {
		return nil, 0, err
	}
	s := &session{process: p, lastID: 1}
	took, err := s.initialize()
	if err != nil {
		s.stop()
		return nil, 0, err
	}
	return s, took, nil
}

func (s *session) initialize() (time.Duration, error) {
	if _, err := s.readLine(); err != nil {
		return 0, err
	}
	var result struct{ ProtocolVersion string }
	took, err := s.exchange(append([]byte("\n"), initialize...), &result)
	if err != nil {
		return 0, err
	} else if result.ProtocolVersion == "" {
		return 0, errors.New("the answer to initialize has no protocolVersion")
	}
	_, err = fmt.Fprintf(s.stdin, "%s\n", initialized)
	return took, err
}

func (t *trial) launchOurs(ctx context.Context, root string) (*session, time.Duration, error) {
	return t.launch(ctx, root, nil, []string{t.binary, "mcp"})
}

func (t *trial) launchPeer(ctx context.Context) (*session, time.Duration, error) {
	peer, err := t.npmPeer()
	if err != nil {
		return nil, 0, err
	}
	return t.launch(ctx, t.dir, peer.sandbox, peer.argv)
}

// timeLaunches calls after once each launch has ended, however it went.
func timeLaunches(launch func() (*session, time.Duration, error), after func() error) (readings, error) {
	once := func(int) (time.Duration, error) {
		s, took, err := launch()
		if err == nil {
			s.stop()
		}
		return took, errors.Join(err, after())
	}
	if _, err := once(0); err != nil {
		return nil, err
	}
	took, err := medianOf(launchesPerTrial, once)
	return readings{"launch": took}, err
}

func launchNPM(ctx context.Context, t *trial) (readings, error) {
	return timeLaunches(func() (*session, time.Duration, error) { return t.launchPeer(ctx) }, func() error { return nil })
}

func launchWarm(ctx context.Context, t *trial) (readings, error) {
	s, err := startOurs(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	return timeLaunches(func() (*session, time.Duration, error) { return t.launchOurs(ctx, s.cmd.Dir) }, func() error { return s.expect("queued", 0) })
}

func launchCold(ctx context.Context, t *trial) (readings, error) {
	root, err := t.newProject()
	if err != nil {
		return nil, err
	}
	return timeLaunches(func() (*session, time.Duration, error) { return t.launchOurs(ctx, root) }, func() error {
		// The daemon that it started is no child of ours, so it must be stopped even on Ctrl-C.
		_, err := output(t.command(context.WithoutCancel(ctx), root, t.binary, "stop"))
		return err
	})
}
