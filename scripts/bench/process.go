package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// process is a child that the benchmark talks to in lines.
type process struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
	lines         *bufio.Reader
	log           string
	ended         chan struct{}
}

// command prepares a child that sees nothing of the user's: no HOME, no keys and no agent CLI.
func (t *trial) command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + t.dir, "TMPDIR=" + t.dir, "PATH=" + filepath.Join(t.scratch, "bin"),
		"GIT_CEILING_DIRECTORIES=" + t.cache, // a home folder can be a repository
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = waitTimeout
	return cmd
}

func (t *trial) spawn(cmd *exec.Cmd) (*process, error) {
	log, err := os.CreateTemp(t.dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer childOut.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, log
	if err := cmd.Start(); err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	p := &process{cmd, stdin, stdout, bufio.NewReaderSize(stdout, 1<<16), log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // a child that ends early fails the next read or call
		close(p.ended)
	}()
	return p, nil
}

func (p *process) readLine() (string, error) {
	_ = p.stdout.SetReadDeadline(time.Now().Add(waitTimeout))
	line, err := p.lines.ReadString('\n')
	if err != nil {
		return "", p.withLog(err)
	}
	return strings.TrimSpace(line), nil
}

func (p *process) withLog(err error) error {
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("%w; its log ends: %s", err, tail(string(log)))
}

// stop returns once the child is gone.
func (p *process) stop() {
	p.stdin.Close()
	_ = p.cmd.Cancel() // it may have ended already
	select {
	case <-p.ended:
	case <-time.After(p.cmd.WaitDelay):
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
	p.stdout.Close()
}
