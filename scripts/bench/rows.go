package main

import "fmt"

// groups returns the table. The sides of a group take turns.
func groups(o options) [][]row {
	return [][]row{
		runRows(), atOnceRows(), logRows(), landingRows(o), sandboxRows(),
		launchRows(), stdioRows(o), idleRows(), statusRows(), mcpRows(), createRows(), lifeRows(), dispatchRows(), eventRows(), scaleRows(o), attemptRows(),
	}
}

// The numbers of files in the repositories.
const (
	smallRepository = 1000
	largeRepository = 30_000
)

// tenTimes returns the row that holds if a cost grows no faster than its work.
func tenTimes(id, what string, large, small figure) row {
	return row{id: id + "-10x", measure: "the same " + what + ", against the row above", unit: "ms", ours: large, other: small, target: target{atMost, 10}}
}

func runRows() []row {
	in := func(files int) *side { return &side{fmt.Sprint("run-", files), false, measureRun(files)} }
	large, small := in(largeRepository), in(smallRepository)
	return []row{
		{
			id: "run-large", measure: "a warm `run --merge` of one line in 30,000 files, against one `git worktree add`", unit: "ms",
			ours: figure{large, "run"}, other: figure{large, "add"}, target: target{atMost, 1},
		},
		tenTimes("run-large", "in 300,000 files", figure{in(10 * largeRepository), "run"}, figure{large, "run"}),
		{id: "run-first", measure: "the first run in 30,000 files, which makes two clones, against one `git worktree add`", unit: "ms", ours: figure{large, "first"}, other: figure{large, "add"}},
		{
			id: "run-small", measure: "a warm run in 1,000 files, against a script that does worktree, commit, check and merge", unit: "ms",
			ours: figure{small, "run"}, other: figure{small, "script"}, target: target{atMost, 1.5},
		},
		tenTimes("run-small", "in 10,000 files", figure{in(10 * smallRepository), "run"}, figure{small, "run"}),
	}
}

func atOnceRows() []row {
	ours := &side{"at-once", false, measureAtOnce}
	return []row{
		{id: "at-once", measure: "eight tasks at once in 1,000 files, until verified, against one", unit: "ms", ours: figure{ours, "8"}, other: figure{ours, "1"}, target: target{atMost, 4}},
		tenTimes("at-once", "with eighty", figure{ours, "80"}, figure{ours, "8"}),
	}
}

func logRows() []row {
	small, large := &side{"log-1.5", false, measureLog(1.5)}, &side{"log-15", false, measureLog(15)}
	return []row{
		{id: "log", measure: "`tasks logs` printing 15 MB", unit: "MB/s", ours: figure{large, "rate"}, target: target{atLeast, 50}},
		{id: "log-10x", measure: "the same against 1.5 MB, since a log keeps only 16 MiB", unit: "ms", ours: figure{large, "time"}, other: figure{small, "time"}, target: target{atMost, 10}},
	}
}

func launchRows() []row {
	npm := figure{&side{"launch-npm", true, launchNPM}, "launch"}
	return []row{{
		id: "launch-warm", measure: "`claude-flow mcp` to its `initialize` answer, daemon running, against the npm peer", unit: "ms",
		ours: figure{&side{"launch-warm", false, launchWarm}, "launch"}, other: npm, speedup: true, target: target{atLeast, 10},
	}, {
		id: "launch-cold", measure: "`claude-flow mcp` to its `initialize` answer, daemon not running, against the npm peer", unit: "ms",
		ours: figure{&side{"launch-cold", false, launchCold}, "launch"}, other: npm, speedup: true, target: target{atLeast, 2},
	}}
}

func stdioRows(o options) []row {
	ours, npm := &side{"stdio", false, stdioOurs}, &side{"stdio-npm", true, stdioNPM}
	call := func(name, what string, times float64) row {
		return row{
			id: "stdio-" + name, measure: fmt.Sprintf("%s over stdio, median of %d, against the npm peer", what, o.calls), unit: "ms",
			ours: figure{ours, name}, other: figure{npm, name}, speedup: true, target: target{atLeast, times},
		}
	}
	return []row{call("create", "task creation", 15), call("store", "memory store", 30), call("search", "memory search", 40)}
}

func idleRows() []row {
	ours := &side{"idle", false, measureIdle}
	return []row{
		{id: "idle-memory", measure: "idle daemon, resident", unit: "MiB", ours: figure{ours, "memory"}, target: target{atMost, 48}},
		{id: "idle-cpu", measure: "idle daemon, share of a core", unit: "%", ours: figure{ours, "cpu"}, target: target{atMost, 0.1}},
	}
}

func statusRows() []row {
	return []row{{
		id: "rpc-status", measure: "`tasks/status` over `/rpc`, 64 clients, against a bare `net/http` JSON echo", unit: "/s",
		ours:  figure{&side{"rpc-status", false, measureStatus(startOurs, (*trial).createQueued)}, "rate"},
		other: figure{&side{"echo", true, measureStatus(startPeer(echoRole), (*trial).fakeTaskID)}, "rate"}, target: target{atLeast, 0.5},
	}}
}

func mcpRows() []row {
	return []row{{
		id: "mcp-call", measure: "a trivial `tools/call` over `/mcp`, 64 clients, against a bare go-sdk server", unit: "/s",
		ours:  figure{&side{"mcp-call", false, measureToolCalls(startOurs)}, "rate"},
		other: figure{&side{"go-sdk", true, measureToolCalls(startPeer(sdkRole))}, "rate"}, target: target{atLeast, 0.9},
	}}
}

func createRows() []row {
	ours := figure{&side{"rpc-create", false, measureCreate(startOurs)}, "rate"}
	against := func(id, what string, other *side, goal target) row {
		return row{id: id, measure: "`tasks/create` over `/rpc`, 64 clients, against " + what, unit: "/s", ours: ours, other: figure{other, "rate"}, target: goal}
	}
	return []row{
		against("create-commits", "one-row SQLite commits", &side{"commits", true, measureCreate(startPeer(commitRole))}, target{atLeast, 1.25}),
		against("create-river", "River's single inserts", &side{"river-inserts", true, measureCreate(startPeer(riverRole, riverInserting))}, target{atLeast, 2.5}),
		against("loop-commits", "one-row commits in a loop, with no HTTP", &side{"commits-loop", true, measureInsertLoop(startPeer(commitRole))}, target{}),
		against("loop-river", "River's single inserts in a loop, with no HTTP", &side{"river-loop", true, measureInsertLoop(startPeer(riverRole, riverInserting))}, target{}),
	}
}

func lifeRows() []row {
	return []row{{
		id: "lives", measure: "whole task lives with a no-op runtime, against River's insert and work", unit: "/s",
		ours:  figure{&side{"lives", false, measureLifecycles(startWith(noopRuntime))}, "rate"},
		other: figure{&side{"river-lives", true, measureLifecycles(startPeer(riverRole, riverWorking))}, "rate"}, target: target{atLeast, 1},
	}}
}

func dispatchRows() []row {
	ours := &side{"dispatch", false, measureDispatch(startWith(stampRuntime))}
	notified := &side{"river-notified", true, measureDispatch(startPeer(riverRole, riverNotified))}
	polling := &side{"river-polling", true, measureDispatch(startPeer(riverRole, riverPolling))}
	at := func(id, quantile, what string, other *side) row {
		return row{
			id: id, measure: "from `tasks/create` to the runtime starting, when idle, " + quantile + ", against " + what, unit: "ms",
			ours: figure{ours, quantile}, other: figure{other, quantile}, speedup: true, target: target{above, 1},
		}
	}
	return []row{
		at("dispatch-p50", "p50", "River", notified), at("dispatch-p99", "p99", "River", notified),
		at("polling-p50", "p50", "River polling each millisecond", polling), at("polling-p99", "p99", "River polling each millisecond", polling),
	}
}

func eventRows() []row {
	const what = "events to 1,000 `/ws` subscribers at 50 a second, "
	ours := &side{"events", false, measureEvents}
	return []row{
		{id: "events-lost", measure: what + "in the worst repeat", unit: "lost", ours: figure{ours, "lost"}, worst: true, target: target{atMost, 0}},
		{id: "events-p99", measure: what + "p99", unit: "ms", ours: figure{ours, "p99"}, target: target{below, 50}},
	}
}

func scaleRows(o options) []row {
	large, small := &side{"scale-large", false, scaleLarge}, &side{"scale-small", false, scaleSmall}
	cost := func(name, what string) row {
		return row{
			id: "scale-" + name, measure: fmt.Sprintf("%s with %s tasks stored, a tenth queued, against 1,000", what, number(float64(o.stored))), unit: "ms",
			ours: figure{large, name}, other: figure{small, name}, target: target{atMost, 2},
		}
	}
	return []row{
		cost("create", "`tasks/create`"), cost("dispatch", "dispatch"), cost("list", "`tasks/list`"),
		cost("status", "`system/status`"), cost("start", "start-up"),
	}
}

func attemptRows() []row {
	return []row{{
		id: "attempts", measure: "daemon memory for each of 500 attempts running at once", unit: "KiB",
		ours: figure{&side{"attempts", false, withLoad(startOurs, "/rpc", measureAttempts)}, "memory"}, target: target{atMost, 200},
	}}
}

func sandboxRows() []row {
	return []row{{
		id: "sandbox-start", measure: "what the sandbox adds to starting a process", unit: "ms",
		ours: figure{&side{"sandbox", false, measureSandbox}, "added"}, target: target{below, 20},
	}}
}

func landingRows(o options) []row {
	what := fmt.Sprintf("%d changes that are ready at once, with a check of %s", readyChanges, o.check)
	clean, rivals := &side{"land", false, measureLanding(false)}, &side{"land-rivals", false, measureLanding(true)}
	return []row{
		{id: "land-time", measure: what + ", until all have landed", unit: "checks", ours: figure{clean, "time"}, target: target{atMost, 6}},
		{id: "rivals-left", measure: "the same with two that fail together, in the worst repeat", unit: "not landed", ours: figure{rivals, "left"}, worst: true, target: target{atMost, 1}},
		{id: "rivals-time", measure: "the same with two that fail together, until all have ended", unit: "checks", ours: figure{rivals, "time"}},
	}
}
