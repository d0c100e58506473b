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

const redrawEvery = 200 * time.Millisecond

// board shows a run's steps as they go: on a terminal as a table that is redrawn, and elsewhere as a line for each change.
type board struct {
	began time.Time
	live  bool
	stop  func()

	mu    sync.Mutex // guards the fields below
	steps []*boardStep
	byID  map[string]*boardStep
}

type boardStep struct {
	name, detail string
	status       tasks.Status
	from, until  time.Time
	usage        tasks.Usage
}

func newBoard(run workflows.Run) *board {
	b := &board{began: time.Now(), byID: map[string]*boardStep{}, stop: func() {}}
	for _, s := range run.Tasks {
		b.add(s.TaskID, s.Step).status = s.Status
	}
	if b.live = redraws(); b.live {
		ctx, cancel := context.WithCancel(context.Background())
		var drawing sync.WaitGroup
		drawing.Go(func() { b.keepDrawing(ctx) })
		b.stop = func() { cancel(); drawing.Wait() }
	}
	return b
}

func (b *board) add(taskID, name string) *boardStep {
	b.byID[taskID] = &boardStep{name: name}
	b.steps = append(b.steps, b.byID[taskID])
	return b.byID[taskID]
}

func (b *board) take(event mcp.Event, change taskdb.Change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.byID[change.TaskID]
	if s == nil { // one for an item
		s = b.add(change.TaskID, change.Name)
		b.steps = b.steps[:len(b.steps)-1]
		whole := change.Name[:max(0, strings.LastIndexByte(change.Name, '['))]
		i := len(b.steps) - 1
		for i >= 0 && b.steps[i].name != whole {
			i--
		}
		b.steps = slices.Insert(b.steps, (i+len(b.steps)+1)%(len(b.steps)+1), s) // before its step, or else last
	}
	s.status, s.usage, s.detail, s.until = change.Status, change.Usage, detailOf(event, change), time.Time{}
	if change.Status == tasks.Running && s.from.IsZero() {
		s.from = event.At
	} else if change.Status.Ended() {
		s.until = event.At
	}
	if !b.live {
		if cost := strings.TrimSuffix(s.span()+", "+formatCost(s.usage), ", -"); change.Status.Ended() && !s.from.IsZero() {
			change.Name += " (" + cost + ")"
		}
		showChange(event, change, b.began)
	}
}

func (s *boardStep) span() string {
	if s.from.IsZero() {
		return "-"
	}
	return formatSpan(max(0, cmp.Or(s.until, time.Now()).Sub(s.from)))
}

// keepDrawing leaves the screen clear when ctx ends, for the summary.
func (b *board) keepDrawing(ctx context.Context) {
	for {
		width, height, _ := term.GetSize(int(os.Stderr.Fd()))
		b.draw(b.lines(cmp.Or(width, 80), cmp.Or(height, 24)))
		select {
		case <-time.After(redrawEvery):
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
	shown, counts, names := slices.Clone(b.steps), map[tasks.Status]int64{}, 0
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
	for _, s := range shown {
		names = min(max(names, utf8.RuneCountInString(s.name)), 40)
	}
	const row = "%-*s  %-9s  %7s  %8s  %s"
	lines = append(lines, fmt.Sprintf(row, max(names, 4), "STEP", "STATUS", "TIME", "COST", ""))
	for _, s := range shown {
		lines = append(lines, fmt.Sprintf(row, max(names, 4), text.Line(s.name, 40), s.status, s.span(), formatCost(s.usage), s.detail))
	}
	lines = append(lines, strings.TrimSuffix(tally(counts, allStatuses...)+"; "+formatSpan(time.Since(b.began))+"; "+formatCost(total), "; -"))
	for i, line := range lines {
		lines[i] = text.Line(text.Plain(line), width-1)
	}
	return lines
}
