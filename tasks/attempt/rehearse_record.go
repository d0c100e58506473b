package attempt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Rehearsal is how a rehearsal went. Secrets in it are masked.
type Rehearsal struct {
	Checkout Step
	// SetUp is nil if there is none, or it was not reached.
	SetUp  *Step
	Checks []Step
	// Warnings are those of the gates.
	Warnings []string
	// Error is why it failed, or nil. That need not be the failure of a Step.
	Error *tasks.Error
}

// Step is a part of a rehearsal.
type Step struct {
	// Command is that of a check.
	Command string
	Took    time.Duration
	Output  string
	// Truncated says that the middle of the output is missing.
	Truncated bool

	// Failure says how it failed, and is empty if it passed. The fields below are set only with it.
	Failure string
	// Refusal is what the sandbox seems to have refused, and how to allow that.
	Refusal string
	// Needed are the files which its output names, and which the root has and the checkout lacks.
	Needed []string
}

// recorder is the log of a rehearsal. Its stages divide that into steps.
type recorder struct {
	Rehearsal
	output atomic.Pointer[text.Buffer]
	began  time.Time
	// checkedOut and judged say how far it came.
	checkedOut, judged bool
}

func newRecorder() *recorder {
	r := &recorder{began: time.Now()}
	r.output.Store(text.NewBuffer(2 * maxCheckOutput))
	return r
}

func (r *recorder) Write(p []byte) (int, error) { return r.output.Load().Write(p) }

// endStep returns all since the last step.
func (r *recorder) endStep() *Step {
	output, began := r.output.Swap(text.NewBuffer(2*maxCheckOutput)), r.began
	r.began = time.Now()
	return &Step{Took: r.began.Sub(began), Output: output.String(), Truncated: output.Truncated()}
}

// afterCheckout also looks into each failure of the later stages, while the checkout is still there.
func (r *recorder) afterCheckout(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	_ = a.maskedLog.Flush() // a recorder takes all
	r.Checkout, r.checkedOut = *r.endStep(), true
	err := next(ctx)
	_ = a.maskedLog.Flush()
	if failure := classify(ctx, err); failure != nil && !r.judged {
		r.SetUp = r.endStep()
		a.explain(r.SetUp, failure.Message)
	}
	for _, check := range a.outcome.Checks {
		ran := check.Result
		step := Step{Command: check.Command, Took: time.Duration(ran.Duration * float64(time.Second)), Output: ran.Stdout + "\n" + ran.Stderr, Truncated: ran.Truncated}
		if !check.Passed {
			a.explain(&step, fmt.Sprintf("ended with status %d", ran.StatusCode))
		}
		r.Checks = append(r.Checks, step)
	}
	return err
}

func (r *recorder) afterSetUp(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	_ = a.maskedLog.Flush()
	if step := r.endStep(); len(a.Setup) > 0 {
		r.SetUp = step
	}
	r.judged = true
	earlier := len(a.outcome.Warnings)
	err := next(ctx)
	r.Warnings = a.outcome.Warnings[earlier:]
	return err
}

func (r *recorder) finish(outcome Outcome) *Rehearsal {
	if r.Error = outcome.Error; r.Error != nil && !r.checkedOut {
		r.Checkout = *r.endStep()
		r.Checkout.Failure = r.Error.Message
	}
	return &r.Rehearsal
}

var (
	fileName = text.LazyRegexp(`[\pL\pN_.@/-]*[\pL\pN_]`)
	// quotedOutput matches the end of a command's error, which a Step has in full.
	quotedOutput = text.LazyRegexp(`(?s)( ended with status \d+)[:;].*`)
)

// explain marks a step as failed, and looks in its output for a cause.
func (a *Attempt) explain(step *Step, failure string) {
	var refusals sandbox.Refusals
	for line := range strings.Lines(step.Output) {
		fmt.Fprint(&refusals, line)
	}
	step.Refusal = refusals.Hint(a.policy, a.dir)
	step.Failure = a.secrets.Mask(quotedOutput().ReplaceAllString(failure, "$1"))
	step.Output = strings.TrimSuffix(strings.TrimSpace(step.Output), step.Refusal) // the set-up has logged it
	for _, name := range slices.Compact(slices.Sorted(slices.Values(fileName().FindAllString(step.Output, -1)))) {
		name = filepath.Clean(strings.TrimPrefix(name, a.dir+"/"))
		if !filepath.IsLocal(name) || !strings.ContainsAny(name, "./") { // a plain word may be a folder's name by chance
			continue
		}
		_, notInRoot := os.Lstat(filepath.Join(a.repo.Root(), name))
		if _, notHere := os.Lstat(filepath.Join(a.dir, name)); notInRoot == nil && notHere != nil && !slices.Contains(step.Needed, name) {
			step.Needed = append(step.Needed, name)
		}
	}
}
