// Command bench measures claude-flow, its peers and the machine's limits side by side, and prints a Markdown table. It needs Linux.
//
//	go run -C scripts/bench . [-only REGEXP] [-repeats N] [-profile DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type options struct {
	only                               string
	repeats, calls, lifecycles, stored int
	window, check                      time.Duration
	profile                            string
	skipBaselines                      bool
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if len(os.Args) > 2 && os.Args[1] == serveCommand {
		err = serve(ctx, os.Args[2], os.Args[3:])
	} else {
		err = run(ctx, parseFlags())
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() (o options) {
	flag.StringVar(&o.only, "only", "", "run the rows whose id matches this `regexp`")
	flag.IntVar(&o.repeats, "repeats", 3, "how often each side runs")
	flag.StringVar(&o.profile, "profile", "", "host our daemon through the Go API, and write its CPU profiles to this `folder` (relative to the checkout)")
	flag.BoolVar(&o.skipBaselines, "alone", false, "skip the peers and the limits")
	flag.DurationVar(&o.window, "window", time.Second, "how long a rate is measured; events get three times that, and idling eight")
	flag.DurationVar(&o.check, "check", 10*time.Second, "how long the check of a change takes")
	flag.IntVar(&o.calls, "calls", 300, "how many calls are timed one at a time; dispatch and the large store get half")
	flag.IntVar(&o.lifecycles, "lives", 3000, "how many whole task lives are timed")
	flag.IntVar(&o.stored, "stored", 1_000_000, "how many tasks the large store holds")
	flag.Parse()
	return o
}

func run(ctx context.Context, o options) error {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	if flag.NArg() > 0 || o.repeats < 1 || o.calls < 2 || o.lifecycles < 1 || o.stored < smallStore || o.window < 100*time.Millisecond || o.check < time.Second {
		return errors.New("it takes only flags, and at least -repeats 1, -calls 2, -lives 1, -stored 1000, -check 1s and -window 100ms")
	}
	var chosen [][]row
	var ids []string
	for _, group := range groups(o) {
		for _, r := range group {
			ids = append(ids, r.id)
		}
		if group = slices.DeleteFunc(group, func(r row) bool { return !only.MatchString(r.id) }); len(group) > 0 {
			chosen = append(chosen, group)
		}
	}
	if len(chosen) == 0 {
		return fmt.Errorf("-only matches none of %v", ids)
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	table, failed := tableHead, false
	for _, group := range chosen {
		got := b.measure(ctx, group)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		for _, r := range group {
			table += r.format(got)
		}
		failed = failed || got.failed()
	}
	fmt.Printf("%s\n%s\n", table, b.describeSetup())
	if failed {
		return errors.New("some measures failed")
	}
	return nil
}
