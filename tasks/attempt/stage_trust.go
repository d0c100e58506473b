package attempt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// trustStage guards the settings and the gateway's files for as long as a sandboxed process could write them.
func trustStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.policy == nil || a.trust == nil || !a.mayWriteSettings() {
		return next(ctx)
	}
	policy, err := HideTrust(a.policy, a.trust)
	if err != nil {
		return err
	}
	a.policy, a.guarded = policy, true
	if err := a.trust.Begin(a.folder); err != nil {
		return err
	}
	err = next(sandbox.With(ctx, a.policy))
	proc.End(ctx)
	if err := a.trust.End(a.folder); err != nil { // the files stay guarded until the next start
		fmt.Fprintf(a.log, "%v\n", err)
	}
	return err
}

// HideTrust returns a policy that cannot reach the records of what the user has trusted.
func HideTrust(policy *sandbox.Policy, guard *trust.Guard) (*sandbox.Policy, error) {
	records := filepath.Dir(guard.Dir()) // which are in the root if that is the home folder
	if !sandbox.CanCover() && policy.CanWrite(records) {
		return nil, fmt.Errorf("its sandbox could write %s, and so approve its own changes to the settings; set XDG_STATE_HOME to a folder outside those that it writes, and run `claude-flow restart`", records)
	}
	return policy.Changed(func(p *sandbox.Policy) { p.Cover = append(p.Cover, records) }), nil
}

// mayWriteSettings reports whether the attempt works in the root, or sandbox.write may let it write a guarded file.
func (a *Attempt) mayWriteSettings() bool {
	return a.Branch == nil || slices.ContainsFunc(a.sandbox.Paths(a.sandbox.Settings.Write), a.trust.GuardsAnyIn)
}

// EndUnfinished ends the processes of the attempts in the root that a crash cut off, and then their guard on the settings.
// It does not depend on the state folder, which those processes may have been able to write.
func (r *Runner) EndUnfinished() error {
	folders, err := r.Trust.Unfinished(r.Project.WorkDir())
	for _, folder := range folders {
		proc.NewOwner(folder).End()
		err = errors.Join(err, r.Trust.End(folder))
	}
	return err
}
