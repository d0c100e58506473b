package e2e_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// These give the figures in docs/scaling.md.

var noLimits = []string{"CLAUDE_FLOW_MCP_LOAD_BALANCER_ENABLED=false", "CLAUDE_FLOW_ORCHESTRATOR_MAX_CONCURRENT_AGENTS=64"}

// BenchmarkWorkers counts the tasks of one second each that are completed in 20 seconds.
func BenchmarkWorkers(b *testing.B) {
	finished := func(workers int) float64 {
		f := newFleet(b, "", "", noLimits...)
		for range workers {
			f.startWorker(2)
		}
		f.createMany(200, `"command":"sleep 1"`, f.machine)
		before := f.completed()
		<-time.After(20 * time.Second)
		done := f.completed() - before
		f.temporal.Stop() // or what is left would load the machine
		return float64(done)
	}
	for b.Loop() {
		one, four := finished(1), finished(4)
		b.ReportMetric(one, "tasks/1worker")
		b.ReportMetric(four, "tasks/4workers")
		b.ReportMetric(four/one, "ratio")
	}
}

// BenchmarkCeiling gives the rate at which each set-up takes tasks that nobody will start, and sees through tasks that run `true`.
func BenchmarkCeiling(b *testing.B) {
	shared := func(n int) func(*testing.B) []*machine {
		return func(b *testing.B) (daemons []*machine) {
			url := testkit.Postgres(b).Address
			for range n {
				daemons = append(daemons, newMachine(b, "", append(noLimits, "CLAUDE_FLOW_STORE_URL="+url)...).startDaemon())
			}
			return daemons
		}
	}
	withWorkers := func(b *testing.B, env ...string) []*machine {
		f := newFleet(b, "", "", append(env, noLimits...)...)
		for range 4 {
			f.startWorker(16)
		}
		return []*machine{f.machine}
	}
	for _, setUp := range []struct {
		name  string
		start func(*testing.B) []*machine
	}{
		{"sqlite", func(b *testing.B) []*machine { return []*machine{newMachine(b, "", noLimits...).startDaemon()} }},
		{"postgres-1", shared(1)},
		{"postgres-3", shared(3)},
		{"sqlite-temporal", func(b *testing.B) []*machine { return withWorkers(b) }},
		{"postgres-temporal", func(b *testing.B) []*machine {
			return withWorkers(b, "CLAUDE_FLOW_STORE_URL="+testkit.Postgres(b).Address)
		}},
	} {
		b.Run(setUp.name, func(b *testing.B) {
			const lives, writes = 1000, 5000
			daemons := setUp.start(b)
			m := daemons[0]
			m.rpc("agents/spawn", `{"type":"t","name":"nobody","runtime":"external"}`)
			for b.Loop() {
				began, goal := time.Now(), m.completed()+lives
				m.createMany(lives, `"command":"true"`, daemons...)
				for m.completed() < goal {
					<-time.After(50 * time.Millisecond)
				}
				b.ReportMetric(lives/time.Since(began).Seconds(), "lives/s")
				began = time.Now()
				m.createMany(writes, `"assignToAgent":"nobody"`, daemons...)
				b.ReportMetric(writes/time.Since(began).Seconds(), "creates/s")
			}
		})
	}
}

func (m *machine) completed() int {
	n, err := strconv.Atoi(m.rpc("system/status", `{}`).Text("tasks.completed"))
	testkit.OK(m.t, err)
	return n
}

// createMany creates tasks from 50 clients.
func (m *machine) createMany(n int, fields string, through ...*machine) {
	var clients sync.WaitGroup
	for i := range 50 {
		clients.Go(func() {
			for range n / 50 {
				through[i%len(through)].rpc("tasks/create", fmt.Sprintf(`{"type":"t","description":"d",%s}`, fields))
			}
		})
	}
	clients.Wait()
}
