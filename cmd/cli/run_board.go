package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
)

const redrawInterval = 200 * time.Millisecond

// board shows a run's steps as they go: on a terminal as a table that is redrawn, and elsewhere as a line for each change.
type board struct {
	began time.Time
	live  bool

	mu    sync.Mutex // guards the fields below
	steps []*boardStep
	byID  map[string]*boardStep
}

type boardStep struct {
	name, detail   string
	status         tasks.Status
	started, ended time.Time
	usage          tasks.Usage
}

func newBoard(run workflows.Run) *board {
	b := &board{began: time.Now(), live: canRedraw(), byID: map[string]*boardStep{}}
	for _, s := range run.Tasks {
		b.byID[s.TaskID] = &boardStep{name: s.Step, status: s.Status}
		b.steps = append(b.steps, b.byID[s.TaskID])
	}
	return b
}

// show draws the table, if there is one, until stop is called.
func (b *board) show() (stop func()) {
	if !b.live {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	drawing.Go(func() { b.keepDrawing(ctx) })
	return func() { cancel(); drawing.Wait() }
}

// isBusy reports whether any step is running or queued.
func (b *board) isBusy() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.steps, func(s *boardStep) bool { return s.status == tasks.Running || s.status == tasks.Queued })
}

// addItem adds a row for an item of a forEach step, such as "build[2]": before the row of that step, or else last.
func (b *board) addItem(taskID, name string) *boardStep {
	step := name[:max(0, strings.LastIndexByte(name, '['))]
	at := len(b.steps)
	for i, s := range b.steps {
		if s.name == step {
			at = i
		}
	}
	b.byID[taskID] = &boardStep{name: name}
	b.steps = slices.Insert(b.steps, at, b.byID[taskID])
	return b.byID[taskID]
}

func (b *board) update(event mcp.Event, change taskdb.Change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.byID[change.TaskID]
	if s == nil {
		s = b.addItem(change.TaskID, change.Name)
	}
	s.status, s.usage = change.Status, change.Usage
	s.detail = eventDetail(event, change)
	s.ended = time.Time{}
	if change.Status == tasks.Running && s.started.IsZero() {
		s.started = event.At
	} else if change.Status.Ended() {
		s.ended = event.At
	}
	if !b.live {
		if change.Status.Ended() && !s.started.IsZero() {
			change.Name += " (" + strings.TrimSuffix(s.elapsed()+", "+formatCost(s.usage), ", -") + ")"
		}
		showChange(event, change, b.began)
	}
}

func (s *boardStep) elapsed() string {
	if s.started.IsZero() {
		return "-"
	}
	return formatDuration(max(0, cmp.Or(s.ended, time.Now()).Sub(s.started)))
}

// keepDrawing redraws the table until ctx ends, and then clears it for the summary.
func (b *board) keepDrawing(ctx context.Context) {
	for {
		width, height, _ := term.GetSize(int(os.Stderr.Fd()))
		b.draw(b.lines(cmp.Or(width, 80), cmp.Or(height, 24)))
		select {
		case <-time.After(redrawInterval):
		case <-ctx.Done():
			b.draw(nil)
			return
		}
	}
}

// draw leaves the cursor at the table's top, so that whatever else is printed, such as ^C, does not shift it.
func (b *board) draw(lines []string) {
	screen := "\r\x1b[J"
	if len(lines) > 0 {
		screen += fmt.Sprintf("\x1b[?7l\n%s\x1b[?7h\x1b[%dA\r", strings.Join(lines, "\n"), len(lines)) // with no wrapping
	}
	fmt.Fprint(os.Stderr, screen)
}

// lines returns the table. If it does not fit, steps that are running or have failed come first.
func (b *board) lines(width, height int) (lines []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shown := slices.Clone(b.steps)
	counts := map[tasks.Status]int64{}
	var total tasks.Usage
	for _, s := range shown {
		counts[s.status]++
		total = total.Plus(s.usage)
	}
	if room := max(1, height-5); len(shown) > room {
		rank := map[tasks.Status]int{tasks.Running: -3, tasks.Failed: -2, tasks.Queued: -1}
		slices.SortStableFunc(shown, func(x, y *boardStep) int { return rank[x.status] - rank[y.status] })
		shown = shown[:room]
	}
	nameWidth := len("STEP")
	for _, s := range shown {
		nameWidth = min(max(nameWidth, utf8.RuneCountInString(s.name)), 40)
	}
	const row = "%-*s  %-9s  %7s  %8s  %s"
	lines = append(lines, fmt.Sprintf(row, nameWidth, "STEP", "STATUS", "TIME", "COST", ""))
	for _, s := range shown {
		lines = append(lines, fmt.Sprintf(row, nameWidth, text.FirstLine(s.name, 40), s.status, s.elapsed(), formatCost(s.usage), s.detail))
	}
	lines = append(lines, strings.TrimSuffix(formatCounts(counts, allStatuses...)+"; "+formatDuration(time.Since(b.began))+"; "+formatCost(total), "; -"))
	for i, line := range lines {
		lines[i] = text.FirstLine(text.StripControls(line), width-1)
	}
	return lines
}
