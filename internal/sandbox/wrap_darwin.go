package sandbox

import "os/exec"

// Wrap changes a command so that it runs under p. Call release once it has started, or failed to.
func (p *Policy) Wrap(command *exec.Cmd) (release func(), err error) {
	if p != nil {
		const program = "/usr/bin/sandbox-exec"
		args := append([]string{program}, p.resolved().seatbeltArguments()...)
		command.Args = append(append(args, "--", command.Path), command.Args[1:]...)
		command.Path = program
	}
	return func() {}, nil
}

// Supported says what Seatbelt stops.
func Supported() Support { return Support{Name: "Seatbelt", Signals: true, Sockets: true} }

// CanCover reports whether Policy.Cover and Policy.Protect hold on this machine.
func CanCover() bool { return true }
