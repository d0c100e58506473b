package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/sandbox/launcher"
)

// launcherProgram is a program that links package launcher.
var launcherProgram = "/proc/self/exe"

// Wrap changes a command so that it runs under p. Call release once it has started, or failed to.
//
// The command becomes this program again, in which package launcher confines itself and then executes the real one.
// Confining a thread of the daemon would be quicker, but would let the child signal and trace that thread.
func (p *Policy) Wrap(command *exec.Cmd) (release func(), err error) {
	if p == nil {
		return func() {}, nil
	}
	return p.wrap(command, namespaces)
}

func (p *Policy) wrap(command *exec.Cmd, namespaces func() uintptr) (release func(), err error) {
	abi, err := landlockABI()
	if err != nil {
		return nil, err
	}
	p = p.resolved()
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	plan := launcher.Plan{Path: command.Path, Args: command.Args, Env: command.Environ(), Dir: command.Dir, Mark: cmp.Or(p.Mark, anonymousMark)}
	if mounts := p.mounts(); len(mounts) > 0 && namespaces() != 0 {
		plan.Mounts = mounts
		enterNamespaces(command.SysProcAttr, namespaces())
	}
	if plan.Filter, err = p.seccompFilter(abi); err != nil {
		return nil, err
	}
	ruleset, err := p.ruleset(abi)
	if err != nil {
		return nil, err
	}
	planFile, err := inMemory(plan.Encode())
	if err != nil {
		ruleset.Close()
		return nil, fmt.Errorf("cannot pass on the sandbox's rules: %w", err)
	}
	// The launcher gets none of the command's variables, since one such as LD_PRELOAD would act on it before it is confined.
	command.Path, command.Args = launcherProgram, []string{"claude-flow-sandbox"}
	command.Env = []string{launcher.Variable + "=" + strconv.Itoa(3+len(command.ExtraFiles))}
	command.ExtraFiles = append(command.ExtraFiles, planFile, ruleset)
	return func() {
		planFile.Close()
		ruleset.Close()
	}, nil
}

func inMemory(data []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "sandbox")
	if _, err := file.WriteAt(data, 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Supported says what this kernel stops.
func Supported() Support {
	abi, _ := landlockABI() // Probe reports the error
	return Support{Name: "Landlock ABI " + strconv.Itoa(abi), Signals: abi >= abiScopes, Sockets: abi >= abiSockets, Ports: abi >= abiPorts}
}
