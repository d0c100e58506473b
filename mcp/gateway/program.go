package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

const maxMessage = 64 << 20

// program is an upstream's process, whose standard streams carry MCP.
type program struct {
	transport sdk.Transport
	// exited is closed when the process has exited, which may be well before ended.
	exited chan struct{}
	// ended is closed when the process and its descendants are gone. exitErr then says how it ended.
	ended   chan struct{}
	exitErr error
}

// programInput reports its closing, which package proc does as soon as the process has exited.
type programInput struct {
	io.ReadCloser
	closed func()
}

func (in programInput) Close() error {
	in.closed()
	return in.ReadCloser.Close()
}

// start runs the server's command until ctx ends.
func (u *upstream) start(ctx context.Context) *program {
	stdin, toServer := io.Pipe()
	printed, stdout := io.Pipe()
	messages, toClient := io.Pipe()
	p := &program{transport: &sdk.IOTransport{Reader: messages, Writer: toServer}, exited: make(chan struct{}), ended: make(chan struct{})}
	stderr, filterDone := text.NewBuffer(8<<10), make(chan struct{})
	go func() {
		defer close(filterDone)
		lines := bufio.NewScanner(printed)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() { // pass on only JSON-RPC, since the SDK would fail at a banner or a JSON log line
			var message struct{ JSONRPC string }
			if line := bytes.TrimSpace(lines.Bytes()); json.Unmarshal(line, &message) == nil && message.JSONRPC != "" {
				_, _ = toClient.Write(append(slices.Clip(u.rewrite(line)), '\n')) // the client may have gone
			} else if len(line) > 0 {
				fmt.Fprintf(u.log, "stdout: %s\n", line)
			}
		}
		printed.CloseWithError(lines.Err())
		toClient.Close()
	}()
	go func() {
		defer close(p.ended)
		input := programInput{stdin, sync.OnceFunc(func() { close(p.exited) })}
		status, err := u.run(ctx, proc.Command{Input: input, Stdout: stdout, Stderr: io.MultiWriter(stderr, u.log)})
		p.exitErr = cmp.Or(err, errors.New("its program "+proc.Result{StatusCode: status, Stderr: stderr.String()}.ExitSummary()))
		input.Close()
		stdout.Close()
		<-filterDone
	}()
	context.AfterFunc(ctx, func() { messages.Close() })
	return p
}

func (u *upstream) run(ctx context.Context, c proc.Command) (status int, err error) {
	g, settings := u.gateway, u.gateway.Settings.Get()
	if err := g.Trust.CheckUnchanged(u.scripts(g.Project.Root)...); err != nil {
		return 0, err
	}
	folder := filepath.Join(g.Project.WorkDir(), store.NewID("server"))
	owner, release, err := proc.MakeOwner(folder)
	if err != nil {
		return 0, err
	}
	defer release()
	c.Path, c.Args, c.Dir = u.Command, u.Args, u.Cwd
	if !filepath.IsAbs(c.Dir) {
		c.Dir = filepath.Join(g.Project.Root, c.Dir)
	}
	c.Env = settings.ChildEnv(g.Environ)
	if u.box != nil {
		var env []string
		if ctx, env, err = u.box.Enter(ctx, folder, c.Dir, append([]string{c.Path}, c.Args...)); err != nil {
			return 0, err
		}
		c.Env = append(c.Env, env...)
	}
	c.Env = proc.AppendEnv(c.Env, u.Env)
	return proc.Run(owner.Context(ctx), c)
}
