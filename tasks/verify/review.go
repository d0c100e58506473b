package verify

import (
	"context"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// reviewGate has a second agent look for what the checks cannot show, and rejects work that it does not approve.
type reviewGate struct{}

func (reviewGate) Judge(ctx context.Context, c Candidate) (_ Verdict, err error) {
	if c.Comparison == nil || c.Task.Review == "" {
		return Verdict{}, nil
	}
	e := &c.found.evidence
	if earlier := c.sameWork().Review; c.Landing || earlier != nil && earlier.Verdict == tasks.Approved {
		e.Review = earlier
		return Verdict{}, nil
	}
	if nothing, err := c.Comparison.changesNothing(ctx); nothing || err != nil {
		return Verdict{}, err
	}
	e.Summary = summarize(e, c.found.checks)
	if e.Review, err = c.Comparison.Review(ctx, *e); err != nil {
		return Verdict{}, err
	}
	switch said := text.Head(e.Review.Text, 1500); e.Review.Verdict {
	case tasks.Rejected:
		return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: "its reviewer, " + c.Task.Review + ", rejected it: " + said}}, nil
	case tasks.Unclear:
		return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: "its reviewer, " + c.Task.Review + ", gave no clear verdict: " + said}}, nil
	}
	return Verdict{}, nil
}

// The last line of a reviewer's answer must be one of these.
const (
	ApproveLine = "VERDICT: APPROVE"
	RejectLine  = "VERDICT: REJECT"
)

// ReadVerdict returns the verdict of a reviewer's answer. An approval counts only as the last line, and only if no line rejects.
func ReadVerdict(answer string) tasks.ReviewVerdict {
	verdict := tasks.Unclear
	for line := range strings.Lines(strings.TrimSpace(answer)) {
		plain := strings.Join(strings.Fields(strings.ToUpper(markdownMarks.Replace(line))), " ")
		switch {
		case strings.HasPrefix(plain, RejectLine):
			return tasks.Rejected
		case plain == ApproveLine, plain == ApproveLine+"D":
			verdict = tasks.Approved
		case plain != "":
			verdict = tasks.Unclear
		}
	}
	return verdict
}

var markdownMarks = strings.NewReplacer("*", "", "_", "", "`", "", "#", "", ".", "", ":", ": ")
