package verify

import "context"

// secretsGate rejects work that adds a known secret, in any of its commits.
type secretsGate struct{}

func (secretsGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	if c.FindLeaks == nil {
		return Verdict{}, nil
	}
	leaks, err := c.FindLeaks(ctx)
	if err != nil || len(leaks) == 0 {
		return Verdict{}, err
	}
	return Verdict{Failure: leaks.Failure(c.Task.ID)}, nil
}
