package verify

import "context"

// checksGate runs the task's verify commands on the work. Whether a failure is the work's is for testsGate to say.
type checksGate struct{}

func (checksGate) Judge(ctx context.Context, c Candidate) (_ Verdict, err error) {
	var run *Run
	if c.Comparison != nil && c.Comparison.PassedRun != nil {
		run = c.Comparison.PassedRun
	} else {
		run, err = c.Checker.RunAll(ctx, c.Task.Verify, c.Log)
	}
	for _, check := range run.Checks {
		c.found.checks = append(c.found.checks, check.Check)
	}
	c.found.run = run
	return Verdict{}, err
}
