package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// queue puts a peer's store behind the two claude-flow methods that the benchmark calls.
type queue struct {
	db     *sql.DB
	insert func(context.Context, taskSpec) (id int64, err error)
	// countSQL gives the numbers of queued and of completed tasks.
	countSQL string
}

// loopMethod inserts one task after another for a time, and returns how many.
const loopMethod = "loop"

type loop struct {
	For  time.Duration
	Task taskSpec
}

func (q queue) answer(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case "tasks/create":
		var spec taskSpec
		if err := json.Unmarshal(params, &spec); err != nil {
			return nil, err
		}
		id, err := q.insert(ctx, spec)
		return createdTask{strconv.FormatInt(id, 10)}, err
	case "system/status":
		var queued, completed int
		err := q.db.QueryRowContext(ctx, q.countSQL).Scan(&queued, &completed)
		return status{map[string]int{"queued": queued, "completed": completed}}, err
	case loopMethod:
		var in loop
		n, err := 0, json.Unmarshal(params, &in)
		for began := time.Now(); err == nil && time.Since(began) < in.For; n++ {
			_, err = q.insert(ctx, in.Task)
		}
		return n, err
	}
	return nil, fmt.Errorf("there is no method %q", method)
}

// openSQLite uses our own driver and durability, and the single connection that River's SQLite driver advises.
func openSQLite(ctx context.Context) (*sql.DB, error) {
	db, err := sql.Open("sqlite3", "file:peer.db?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=10000&_stmt_cache_size=128")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	const full = 2
	var synchronous int
	if err := db.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&synchronous); err != nil || synchronous != full {
		return nil, errors.Join(errors.New("synchronous is not FULL"), err, db.Close())
	}
	return db, nil
}

func serveCommits(ctx context.Context) error {
	db, err := openSQLite(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE tasks (id INTEGER PRIMARY KEY, type TEXT, description TEXT)"); err != nil {
		return err
	}
	return listen(ctx, rpcHandler(queue{db, func(ctx context.Context, spec taskSpec) (int64, error) {
		result, err := db.ExecContext(ctx, "INSERT INTO tasks (type, description) VALUES (?, ?)", spec.Type, spec.Description)
		if err != nil {
			return 0, err
		}
		return result.LastInsertId()
	}, "SELECT COUNT(*), 0 FROM tasks"}.answer))
}

// The ways that River runs.
const (
	riverInserting = "inserting" // with no workers
	riverWorking   = "working"   // for throughput
	riverNotified  = "notified"  // it prints each job's start time, and learns of new jobs by notification
	riverPolling   = "polling"   // the same, but it also looks for jobs as often as it allows
)

// Kind makes a task the arguments of a River job.
func (taskSpec) Kind() string { return "task" }

func riverConfig(mode string) *river.Config {
	config := &river.Config{Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	if mode == riverInserting {
		return config
	}
	// The cooldown and the number of workers are what its documentation says limit throughput.
	config.FetchCooldown = river.FetchCooldownMin
	config.Queues = map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}}
	switch mode {
	case riverWorking:
		config.FetchCooldown, config.FetchPollInterval = 20*time.Millisecond, 20*time.Millisecond // each fetch is a commit, so it should bring many jobs
	case riverPolling:
		config.FetchPollInterval = river.FetchPollIntervalMin
	}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[taskSpec]) error {
		if mode != riverWorking {
			printStartTime(strconv.FormatInt(job.ID, 10))
		}
		return nil
	}))
	return config
}

func serveRiver(ctx context.Context, mode string) error {
	db, err := openSQLite(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	driver, config := riversqlite.New(db), riverConfig(mode)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: config.Logger})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	jobs, err := river.NewClient(driver, config)
	if err != nil {
		return err
	}
	if mode != riverInserting {
		if err := jobs.Start(ctx); err != nil {
			return err
		}
	}
	return listen(ctx, rpcHandler(queue{db, func(ctx context.Context, spec taskSpec) (int64, error) {
		inserted, err := jobs.Insert(ctx, spec, nil)
		if err != nil {
			return 0, err
		}
		return inserted.Job.ID, nil
	}, "SELECT (SELECT COUNT(*) FROM river_job WHERE state = 'available'), (SELECT COUNT(*) FROM river_job WHERE state = 'completed')"}.answer))
}
