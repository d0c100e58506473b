package codex

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// exitTimeout is how long Codex has to save its threads and exit, before it is signalled.
const exitTimeout = 3 * time.Second

// server is a running app server.
type server struct {
	input  *io.PipeWriter
	output chan *jsonrpc.Message // closed once the program has exited
	// signalSoon starts the exitTimeout.
	signalSoon func()

	// These are set before output is closed.
	exit proc.Result
	err  error
}

// startServer starts the program. It outlives the attempt's context by at most exitTimeout.
func startServer(attempt context.Context, job agents.Job, command proc.Command) *server {
	ctx, signal := context.WithCancel(context.WithoutCancel(attempt))
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	stderr := text.NewBuffer(8 << 10)
	command.Input, command.Stdout, command.Stderr = stdin, stdout, io.MultiWriter(stderr, job.Log)
	s := &server{input: input, output: make(chan *jsonrpc.Message), signalSoon: sync.OnceFunc(func() { time.AfterFunc(exitTimeout, signal) })}
	unwatch := context.AfterFunc(attempt, s.signalSoon)

	readDone := make(chan error)
	go func() {
		err := driver.ReadJSONLines(output, job, "codex", func(message *jsonrpc.Message) error {
			s.output <- message
			return nil
		})
		signal()
		output.Close()
		readDone <- err
	}()
	go func() {
		defer close(s.output)
		defer unwatch()
		status, err := proc.Run(ctx, command)
		stdout.Close()
		s.exit, s.err = proc.Result{StatusCode: status, Stderr: stderr.String()}, cmp.Or(err, <-readDone)
	}()
	return s
}

// send is safe for concurrent use. It ignores write errors, since the end of the output shows that the program has exited.
func (s *server) send(message *jsonrpc.Message) {
	_, _ = s.input.Write(append(message.Encode(), '\n'))
}

// shutDown asks the program to end its turns and exit. Read output to its end afterwards.
func (s *server) shutDown() {
	s.input.Close()
	s.signalSoon()
}
