package tasks

// Evidence is what the daemon found when it compared a task's work with its base.
type Evidence struct {
	// Summary says it in a line, such as "212 tests pass; 1 fixed; none removed or skipped".
	Summary string `json:"summary"`
	// Commit is the work that was judged, and Base what it was compared with. Both are empty for work with no branch.
	Commit string `json:"commit,omitempty"`
	Base   string `json:"base,omitempty"`
	// Tests is nil if no check reported single tests, on the work or on its base.
	Tests *TestCounts `json:"tests,omitempty"`
	// Edited names the existing files of tests from which the work takes lines, or to which it adds a return, with no finding. They may have been weakened.
	Edited []string `json:"edited,omitempty"`
	// Flaky names the tests and checks that both failed and passed on the work.
	Flaky []string `json:"flaky,omitempty"`
	// BaseFailures is set if all that fails on the work fails on the base too.
	BaseFailures []BaseFailure `json:"baseFailures,omitempty"`
	Findings     []Finding     `json:"findings,omitempty"`
	// BaseUnknown says why the checks could not run on the base, whose tests are then not known.
	BaseUnknown string `json:"baseUnknown,omitempty"`
	// NoChange says that the task changed nothing, and either was to merge or had an agent and checks that pass without it.
	NoChange bool    `json:"noChange,omitempty"`
	Review   *Review `json:"review,omitempty"`
	// Accepted says that a person has accepted this commit, for which the work had been held.
	Accepted bool `json:"accepted,omitempty"`
}

// TestCounts counts the tests that ran on the work.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Fixed pass on the work and fail on the base. Added are not on the base.
	Fixed int `json:"fixed"`
	Added int `json:"added"`
	// FailWithoutChange is how many of the added tests do not pass on the base's code. It is nil if that is not known.
	FailWithoutChange *int `json:"failWithoutChange,omitempty"`
}

// BaseFailure is a test, or a check that reports no tests, that fails with and without the work.
type BaseFailure struct {
	// ID is the same for any task that meets this failure.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Message string `json:"message,omitempty"`
	// StopsTests says that it keeps all of a check's tests from running. To accept it then covers no other task.
	StopsTests bool `json:"stopsTests,omitempty"`
	// Accepted says that a person has accepted it, for this task or an earlier one.
	Accepted bool `json:"accepted,omitempty"`
}

// FindingKind says what is suspect about a change.
type FindingKind string

// The kinds of finding.
const (
	TestsGone     FindingKind = "gone"      // they ran on the base, and no longer do
	TestsSkipped  FindingKind = "skipped"   // they ran on the base, and are skipped now
	ChecksChanged FindingKind = "changed"   // the checks pass only because what defines them was changed
	TestsUnjudged FindingKind = "unjudged"  // tests were changed that do not run, since the base's failure stops them
	Intrusion     FindingKind = "intrusion" // code under test acts on the test runner, or asks whether it is being tested
	Protected     FindingKind = "protected" // a file that agents may not change unasked
)

// Finding is a change that only a person can judge.
type Finding struct {
	// ID is the same for the same lines with the same effect, in any task.
	ID      string      `json:"id"`
	Kind    FindingKind `json:"kind"`
	Message string      `json:"message"`
	// Tests and Files name the first 50 of each.
	Tests []string `json:"tests,omitempty"`
	Files []string `json:"files,omitempty"`
	// Patch is the change to those files, as a unified diff. A long one is cut short.
	Patch string `json:"patch,omitempty"`
	// Standing is empty while the finding waits for a person. Work with no branch does not wait: it completes, and is not verified.
	Standing Standing `json:"standing,omitempty"`
}

// Standing says why a finding does not hold work back.
type Standing string

// The standings of a finding.
const (
	// Allowed is for a task with allowTestChanges, and for those that build on it. The work can still be verified.
	Allowed Standing = "allowed"
	// Accepted says that a person has accepted it. The work lands, and is not verified.
	Accepted Standing = "accepted"
	// Inherited is for the finding of a dependency that is held, for which this work waits.
	Inherited Standing = "inherited"
)

// Review is what a second agent said of the work.
type Review struct {
	Runtime string `json:"runtime"`
	// Commit is the work that it read.
	Commit  string        `json:"commit"`
	Verdict ReviewVerdict `json:"verdict"`
	// Text is its answer, or why it could not give one.
	Text string `json:"text"`
}

// ReviewVerdict is how a review ended. Only Approved lets work land.
type ReviewVerdict string

// The verdicts of a review.
const (
	Approved    ReviewVerdict = "approved"
	Rejected    ReviewVerdict = "rejected"
	Unclear     ReviewVerdict = "unclear"
	Unavailable ReviewVerdict = "unavailable" // the reviewer's runtime failed
)

// Held says that a pending task goes on only once a person has judged finished work, or answered a question.
type Held struct {
	// TaskID is the task whose work or question that is: this one, one of its tries, or one that it depends on.
	TaskID string `json:"taskId"`
	// ApprovalID is what to give to approvals/decide. It is empty for a question that the task's parent is to answer.
	ApprovalID string `json:"approvalId"`
	// Reason says in a sentence or two what is to be judged.
	Reason string `json:"reason"`
	// Question is set if what is needed is tasks/answer.
	Question *Question `json:"question,omitempty"`
}
