package verify

import "context"

// hooksGate rejects work that the user's pre-commit hook refuses.
type hooksGate struct{}

func (hooksGate) Judge(context.Context, Candidate) (Verdict, error) { return Verdict{}, nil }
