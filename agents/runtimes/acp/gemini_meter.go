package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// geminiPollInterval is how often the files are read between tool calls, since nothing of a subagent's work comes over ACP.
const geminiPollInterval = time.Second

// geminiMeter reads usage from the files in which Gemini CLI keeps a session and those of its subagents.
type geminiMeter struct {
	userHome    fs.FS
	report      func(agents.Progress)
	stopPolling context.CancelFunc
	polling     sync.WaitGroup

	mu       sync.Mutex
	session  acp.SessionId
	since    time.Time
	offsets  map[string]int64         // how much of each file has been read
	requests map[string]geminiRequest // by the id of the model's message
	reported tasks.Usage
}

type geminiRequest struct {
	usage tasks.Usage
	// last says that the turn ends with it.
	last bool
}

// geminiMessage is a line of a session's file. A message is written again whenever it changes.
type geminiMessage struct {
	ID        string
	Type      string
	Timestamp time.Time
	ToolCalls []struct{}
	Tokens    struct{ Input, Cached, Output, Thoughts int64 } // the input includes what was cached
}

func newGeminiMeter(userHome fs.FS, report func(agents.Progress)) *geminiMeter {
	return &geminiMeter{userHome: userHome, report: report, offsets: map[string]int64{}, requests: map[string]geminiRequest{}}
}

func (m *geminiMeter) start(ctx context.Context, session acp.SessionId) error {
	m.session, m.since = session, time.Now().Truncate(time.Millisecond)
	ctx, m.stopPolling = context.WithCancel(ctx)
	m.polling.Go(func() {
		for ticks := time.Tick(geminiPollInterval); ; {
			select {
			case <-ticks:
				m.update()
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (m *geminiMeter) update() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readFiles()
	if usage := m.total(false); usage != m.reported {
		m.reported = usage
		m.report(agents.Progress{Usage: usage})
	}
}

func (m *geminiMeter) finish(seen turnOutput) turnRecord {
	m.stopPolling()
	m.polling.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readFiles()
	found := len(m.offsets) > 0
	// It records a reply only once that is whole, and never one that it finds empty or malformed.
	return turnRecord{found: found, complete: found && !seen.midReply && !seen.emptyEnd, requests: len(m.requests), usage: m.total(true)}
}

func (m *geminiMeter) total(withLast bool) (usage tasks.Usage) {
	for _, request := range m.requests {
		if withLast || !request.last {
			usage = usage.Plus(request.usage)
		}
	}
	return driver.SanitizeUsage(usage)
}

func (m *geminiMeter) readFiles() {
	for pattern, isMain := range map[string]bool{geminiSessionPattern(string(m.session)): true, ".gemini/tmp/*/chats/" + string(m.session) + "/*.jsonl": false} {
		names, _ := fs.Glob(m.userHome, pattern) // a malformed id matches nothing
		for _, name := range names {
			m.readNewLines(name, isMain)
		}
	}
}

// readNewLines leaves a line that is still being written for the next time.
func (m *geminiMeter) readNewLines(name string, isMain bool) {
	file, err := m.userHome.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	content, canSeek := file.(io.ReaderAt)
	if err != nil || !canSeek {
		return
	}
	if info.Size() < m.offsets[name] { // it was rewritten
		m.offsets[name] = 0
	}
	lines := bufio.NewScanner(io.NewSectionReader(content, m.offsets[name], info.Size()-m.offsets[name]))
	lines.Buffer(nil, driver.MaxLine)
	for lines.Scan() && m.offsets[name]+int64(len(lines.Bytes())) < info.Size() {
		m.offsets[name] += int64(len(lines.Bytes())) + 1
		var message geminiMessage
		if json.Unmarshal(lines.Bytes(), &message) != nil || message.Type != "gemini" || message.Timestamp.Before(m.since) {
			continue
		}
		request, tokens := m.requests[message.ID], message.Tokens
		if tokens.Input > 0 {
			request.usage = driver.SanitizeUsage(tasks.Usage{InputTokens: tokens.Input, CachedTokens: tokens.Cached, OutputTokens: tokens.Output + tokens.Thoughts})
		}
		request.last = isMain && len(message.ToolCalls) == 0
		m.requests[message.ID] = request
	}
}
