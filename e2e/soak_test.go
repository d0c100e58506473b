package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

const (
	soakClients, soakSubscribers = 200, 100
	// soakPause is the mean time between one client's visits.
	soakPause = 2500 * time.Millisecond
)

// gauges must stay flat: the median of the last third may pass that of the middle third by a share of it, plus a little.
var gauges = []struct {
	name, metric      string
	unit, share, plus float64
}{
	{"MiB resident", "process_resident_memory_bytes", 1 << 20, 0.10, 5},
	{"MiB of live heap", "go_memstats_next_gc_bytes", 2 << 20, 0.10, 2}, // the collector aims at twice what is live
	{"goroutines", "go_goroutines", 1, 0.03, 0},
	{"descriptors", "process_open_fds", 1, 0.03, 0},
	{"MiB of WAL", "wal_bytes", 1 << 20, 0.10, 1},
}

// soak is a daemon under a steady load.
type soak struct {
	*project
	address
	calls, reconnections atomic.Int64
	// lastSeq has the last event that each subscriber got.
	lastSeq [soakSubscribers]atomic.Int64
}

// TestASteadyLoadLeaksNothing is what scripts/soak runs at length. A few seconds show no trend, so then only answers and events are checked.
func TestASteadyLoadLeaksNothing(t *testing.T) {
	testkit.NeedLinux(t)
	long := os.Getenv("FLOW_TEST_SOAK")
	length, err := time.ParseDuration(cmp.Or(long, "3s"))
	testkit.OK(t, err)
	s := &soak{project: newProject(t, defaultGC)}
	testkit.Write(t, s.dir, "claude-flow.config.json", `{"mcp": {"maxSessions": 1000, "sessionTimeout": "30s"}}`)
	s.startWithPublicPort()
	s.address = address{s.daemonFile().Text("url"), s.daemonFile().Text("token")}
	s.call("agents/spawn", `{"type": "outsider", "name": "outsider", "runtime": "external", "maxConcurrentTasks": 50}`)

	var clients, subscribers sync.WaitGroup
	defer subscribers.Wait()
	defer clients.Wait()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	working, finish := context.WithCancel(ctx)
	defer finish()
	report := func(who string, n int, err error) {
		if err != nil && ctx.Err() == nil {
			t.Errorf("%s %d: %v", who, n, err)
		}
	}
	for n := range soakSubscribers {
		subscribers.Go(func() { report("subscriber", n, s.subscribe(ctx, n)) })
	}
	for n := range soakClients {
		clients.Go(func() { report("client", n, s.client(ctx, working.Done(), n)) })
	}
	samples := s.sampleGauges(length)
	finish()
	defer time.AfterFunc(testkit.Timeout, func() { t.Error("a call was never answered"); hangUp() }).Stop()
	clients.Wait()

	last := s.awaitIdle()
	for n := range s.lastSeq {
		testkit.Eventually(t, "each subscriber has every event", func() bool { return t.Failed() || s.lastSeq[n].Load() >= last })
	}
	t.Logf("%s: %d calls, %d events to each of %d subscribers, %d reconnections", length, s.calls.Load(), last, soakSubscribers, s.reconnections.Load())
	if third := len(samples) / 3; long != "" && !t.Failed() {
		for i, g := range gauges {
			middle, end := median(samples[third:2*third], i), median(samples[2*third:], i)
			say, limit := t.Logf, middle*(1+g.share)+g.plus
			if end > limit {
				say = t.Errorf
			}
			say("%s: %.1f in the middle third and %.1f in the last, which may have %.1f", g.name, middle, end, limit)
		}
	}
}

func median(samples [][]float64, gauge int) float64 {
	var values []float64
	for _, sample := range samples {
		values = append(values, sample[gauge])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// sampleGauges samples the gauges each second, and prints them each minute.
func (s *soak) sampleGauges(length time.Duration) (samples [][]float64) {
	began, rows, cpu := time.Now(), 0, 0.0
	for tick := time.Tick(time.Second); (time.Since(began) < length || len(samples) < 3) && !s.t.Failed(); {
		<-tick
		metrics, row := s.metrics(), ""
		var sample []float64
		for _, g := range gauges {
			value, ok := metrics[g.metric]
			if !ok {
				s.t.Fatalf("there is no metric %s", g.metric)
			}
			sample, row = append(sample, value/g.unit), row+fmt.Sprintf("%7.1f %s,", value/g.unit, g.name)
		}
		if samples = append(samples, sample); int(time.Since(began).Minutes()) > rows {
			rows++
			s.t.Logf("minute %2d:%s %.2f cores, %d calls", rows, row, (metrics["process_cpu_seconds_total"]-cpu)/60, s.calls.Load())
			cpu = metrics["process_cpu_seconds_total"]
		}
	}
	return samples
}

func (s *soak) metrics() map[string]float64 {
	body, err := s.fetch(s.t.Context(), http.MethodGet, "/metrics", "")
	testkit.OK(s.t, err)
	wal, err := os.Stat(filepath.Join(s.dir, ".claude-flow/state/state.db-wal"))
	testkit.OK(s.t, err)
	metrics := map[string]float64{"wal_bytes": float64(wal.Size())}
	for line := range strings.SplitSeq(body, "\n") {
		name, value, _ := strings.Cut(line, " ")
		metrics[name], _ = strconv.ParseFloat(value, 64)
	}
	return metrics
}

func (s *soak) fetch(ctx context.Context, method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Close = true
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return string(answer), err
}

// awaitIdle waits for the commands to end, and returns the sequence number of an event that comes after all the clients' own.
func (s *soak) awaitIdle() (last int64) {
	testkit.Eventually(s.t, "the commands have ended", func() bool {
		total := func(status string) string {
			return s.call("tasks/list", `{"type": "command", "status": %s}`, status).Text("total")
		}
		return total("completed") == s.call("tasks/list", `{"type": "command"}`).Text("total")
	})
	id := s.call("memory/store", `{"content": "The end"}`).Text("entryId")
	ctx, cancel := context.WithTimeout(s.t.Context(), testkit.Timeout)
	defer cancel()
	testkit.OK(s.t, s.followEvents(ctx, 0, func(e mcp.Event) bool {
		last = e.Seq
		return e.Subject != id
	}))
	return last
}

// subscribe checks that events come in order with no gap or repeat. One subscriber in five keeps leaving and resuming.
func (s *soak) subscribe(ctx context.Context, n int) (wrong error) {
	for lastSeq := &s.lastSeq[n]; wrong == nil; s.reconnections.Add(1) {
		err := s.followEvents(ctx, lastSeq.Load(), func(e mcp.Event) bool {
			if before := lastSeq.Swap(e.Seq); e.Seq != before+1 {
				wrong = fmt.Errorf("event %d came after %d", e.Seq, before)
			}
			return wrong == nil && (n%5 > 0 || (e.Seq+int64(n))%150 > 0)
		})
		if err != nil {
			return err
		}
	}
	return wrong
}

// client makes visits until done. One client in five connects anew for each.
func (s *soak) client(ctx context.Context, done <-chan struct{}, n int) error {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	for stay := true; stay; {
		w, err := dialers[n%len(dialers)](ctx, s.address)
		if err != nil {
			return err
		}
		for again := true; again; again = stay && err == nil && n%5 > 0 {
			select {
			case <-done:
				stay = false
			case <-time.After(time.Duration(rng.Int64N(int64(2 * soakPause)))):
				err = s.visit(ctx, w, rng)
			}
		}
		if w.close(); err != nil {
			return err
		} else if stay {
			s.reconnections.Add(1)
		}
	}
	return nil
}

// visit makes a few calls that belong together.
func (s *soak) visit(ctx context.Context, w connection, rng *rand.Rand) (err error) {
	send := func(method, format string, args ...any) (result testkit.Value) {
		if err == nil {
			s.calls.Add(1)
			if result, err = w.call(method, testkit.JSON(format, args...)); err != nil {
				err = fmt.Errorf("%s: %w", method, err)
			}
		}
		return result
	}
	topic := fmt.Sprint("topic", rng.IntN(500))
	switch roll := rng.IntN(100); {
	case roll < 2:
		id := send("tasks/create", `{"type": "command", "description": %s, "command": "echo done", "verify": ["true"]}`, topic).Text("taskId")
		send("tasks/wait", `{"taskId": %s}`, id)
		send("tasks/logs", `{"taskId": %s}`, id)
	case roll < 7:
		send("tasks/create", `{"type": "external", "description": %s, "assignToAgent": "outsider"}`, topic)
		if claim := send("tasks/claim", `{"agentId": "outsider"}`); claim.Text("leaseToken") != "" {
			send("tasks/complete", `{"taskId": %s, "leaseToken": %s, "text": "Done"}`, claim.Text("task.id"), claim.Text("leaseToken"))
		}
	case roll < 17:
		id := send("memory/store", `{"content": %s}`, "A note on "+topic).Text("entryId")
		send("memory/update", `{"entryId": %s, "content": %s}`, id, "More on "+topic)
		if rng.IntN(2) == 0 {
			send("memory/delete", `{"entryId": %s}`, id)
		}
	case roll < 19: // a session that is never ended, and so has to expire
		_, err = s.fetch(ctx, http.MethodPost, "/mcp", testkit.Request(1, "initialize", []byte(testkit.InitializeParams)))
	case roll < 25:
		send("system/status", `{}`)
	case roll < 60:
		send("memory/query", `{"search": %s, "limit": 5}`, topic)
		send("agents/list", `{}`)
	default:
		for _, id := range send("tasks/list", `{"limit": 2}`).Column("tasks", "id") {
			send("tasks/status", `{"taskId": %s}`, id)
		}
	}
	return err
}
