package main

import (
	"context"
	"errors"
	"log"
	"math"
	"os"
	"slices"
	"syscall"
	"time"
)

// readings are the figures of one trial, by name.
type readings map[string]float64

// side is one program in a comparison. Each trial of it starts its own processes.
type side struct {
	name string
	// isBaseline is true of a peer or a machine limit, and false of claude-flow.
	isBaseline bool
	run        func(context.Context, *trial) (readings, error)
}

// trial is one run of a side.
type trial struct {
	*bench
	side   *side
	repeat int
	// dir is the trial's own folder, and is removed afterwards.
	dir string
	// wanted are the readings that the chosen rows show. A side may leave out the others.
	wanted map[string]bool
	// profiled counts its daemons that have left a profile.
	profiled int
}

// outcome is all the trials of a side.
type outcome struct {
	wanted map[string]bool
	values map[string][]float64
	err    error
}

type outcomes map[*side]*outcome

// errUnavailable marks a peer that cannot run here, which is no failure of the benchmark.
var errUnavailable = errors.New("unavailable")

func (got outcomes) failed() bool {
	for _, o := range got {
		if o.err != nil && !errors.Is(o.err, errUnavailable) {
			return true
		}
	}
	return false
}

// measure interleaves the sides of some rows, so that a slow period of the machine affects them all.
func (b *bench) measure(ctx context.Context, rows []row) outcomes {
	got := outcomes{}
	var order []*side
	for _, r := range rows {
		for _, f := range []figure{r.ours, r.other} {
			if f.side == nil || f.side.isBaseline && b.skipBaselines {
				continue
			}
			if got[f.side] == nil {
				got[f.side] = &outcome{wanted: map[string]bool{}, values: map[string][]float64{}}
				order = append(order, f.side)
			}
			got[f.side].wanted[f.name] = true
		}
	}
	for repeat := 1; repeat <= b.repeats; repeat++ {
		for _, s := range order {
			if o := got[s]; o.err == nil && ctx.Err() == nil {
				o.err = b.runTrial(ctx, s, repeat, o)
			}
		}
		slices.Reverse(order) // so that no side always goes first
	}
	return got
}

func (b *bench) runTrial(ctx context.Context, s *side, repeat int, o *outcome) error {
	dir, err := os.MkdirTemp(b.scratch, s.name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	syscall.Sync() // or this side's fsyncs would wait for what the last one left
	began := time.Now()
	read, err := s.run(ctx, &trial{bench: b, side: s, repeat: repeat, dir: dir, wanted: o.wanted})
	if err != nil {
		log.Printf("%s: %v", s.name, err)
		return err
	}
	log.Printf("%s %d/%d, %.1fs: %s", s.name, repeat, b.repeats, time.Since(began).Seconds(), read)
	for name, value := range read {
		o.values[name] = append(o.values[name], value)
	}
	return nil
}

// quantile is by nearest rank, so it is a value that was seen.
func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(q*float64(len(values))))-1]
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// medianOf returns the median, in milliseconds, of n timings.
func medianOf(n int, timed func(i int) (time.Duration, error)) (float64, error) {
	times := make([]float64, n)
	for i := range times {
		took, err := timed(i)
		if err != nil {
			return 0, err
		}
		times[i] = millis(took)
	}
	return median(times), nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitTimeout bounds each wait, so that a side that hangs fails only its own rows.
const waitTimeout = 2 * time.Minute

func pollUntil(ctx context.Context, what string, interval time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, interval); err != nil {
			return err
		}
	}
	return errors.New("gave up waiting for " + what)
}
