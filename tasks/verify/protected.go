package verify

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// protectedGate makes a finding of each change to a file that no agent may change unasked, such as one that defines CI.
type protectedGate struct{}

func (protectedGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	evidence := &c.found.evidence
	evidence.Findings = slices.DeleteFunc(slices.Clone(evidence.Findings), func(f tasks.Finding) bool { return f.Kind == tasks.Protected }) // those of an earlier verdict
	if c.Comparison == nil || c.Comparison.Commit == c.Comparison.Base {
		return Verdict{}, nil
	}
	base, work, err := c.Comparison.trees(ctx)
	if err != nil {
		return Verdict{}, err
	}
	files, err := definition.Protected(base, work, c.Comparison.Protection)
	if err != nil {
		return Verdict{}, err
	}
	// Each file has a finding of its own, so that to accept one covers the tasks that build on it, whatever else they change.
	for i, file := range files {
		names, message := []string{file.Name}, "it changes "+file.Name+", "+file.Why
		last := i == maxProtectedFindings-1 && len(files) > maxProtectedFindings
		if last {
			for _, other := range files[i+1:] {
				names = append(names, other.Name)
			}
			message = "it changes the protected files " + enumerate(names)
		}
		finding, err := c.Comparison.newFinding(ctx, tasks.Protected, message, nil, names)
		if evidence.Findings = append(evidence.Findings, finding); err != nil || last {
			return Verdict{}, err
		}
	}
	return Verdict{}, nil
}

const maxProtectedFindings = 10
