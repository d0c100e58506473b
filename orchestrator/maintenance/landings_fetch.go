package maintenance

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

const (
	// fetchInterval is the least time between two fetches of a base, and slowFetchInterval is that after a slow one.
	fetchInterval     = 3 * time.Second
	slowFetchInterval = time.Minute
	// maxFetchWait is how long a fetch is waited for. One that takes longer is slow, and the next is not waited for at all.
	maxFetchWait = 3 * time.Second
	fetchTimeout = 30 * time.Second
)

// baseFetcher keeps the refs of remote bases fresh, without letting a slow remote hold up callers.
type baseFetcher struct {
	repo *checkout.Repo
	log  *zap.Logger
	// lifetime bounds the fetches, which outlast the calls that start them.
	lifetime context.Context
	end      context.CancelFunc

	mu     sync.Mutex // guards latest
	latest map[checkout.Base]*baseFetch
}

// baseFetch is one fetch of a base.
type baseFetch struct {
	waitUntil time.Time
	done      chan struct{}
	// The rest is set before done is closed. asked has the commits of unmerged work that need not be asked for again.
	next  time.Time
	slow  bool
	asked []string
}

func newBaseFetcher(repo *checkout.Repo, log *zap.Logger) *baseFetcher {
	f := &baseFetcher{repo: repo, log: log, latest: map[checkout.Base]*baseFetch{}}
	f.lifetime, f.end = context.WithCancel(context.Background())
	return f
}

// fetch starts the fetches that are due for some work, and waits a little for those under way.
func (f *baseFetcher) fetch(ctx context.Context, watched []deliver.Watched) {
	unmerged := map[checkout.Base][]string{}
	for _, w := range watched {
		if w.Base.Remote == "" {
			continue
		}
		commits := unmerged[w.Base]
		if !w.Changes.Merged {
			commits = append(commits, w.Changes.Commit)
		}
		unmerged[w.Base] = commits
	}
	var fetches []*baseFetch
	for base, commits := range unmerged {
		fetches = append(fetches, f.startIfDue(base, commits))
	}
	for _, fetch := range fetches {
		fetch.wait(ctx, fetch.waitUntil)
	}
}

// startIfDue returns the latest fetch of a base, which it may have started.
func (f *baseFetcher) startIfDue(base checkout.Base, commits []string) *baseFetch {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.latest[base]
	if last == nil {
		last = &baseFetch{}
	} else if !last.isDone() || time.Now().Before(last.next) {
		return last
	}
	fetch := &baseFetch{done: make(chan struct{})}
	if !last.slow {
		fetch.waitUntil = time.Now().Add(maxFetchWait)
	}
	f.latest[base] = fetch
	go f.run(fetch, base, commits, last.asked)
	return fetch
}

// run fetches a base, and then the work for it that was done on other machines.
func (f *baseFetcher) run(fetch *baseFetch, base checkout.Base, commits, asked []string) {
	defer close(fetch.done)
	ctx, cancel := context.WithTimeout(f.lifetime, fetchTimeout)
	defer cancel()
	started := time.Now()
	err := f.repo.FetchBase(ctx, base)
	interval := fetchInterval
	if fetch.slow = time.Since(started) > maxFetchWait; fetch.slow {
		interval = slowFetchInterval
	}
	if err != nil {
		f.log.Debug("cannot look for merges on the remote", zap.Error(err))
		fetch.asked, commits = asked, nil
	}
	for _, commit := range commits {
		if !slices.Contains(asked, commit) {
			_ = f.repo.Fetch(ctx, base.Remote, commit) // the remote may have dropped it, and the look then says that it is missing
		}
		if ctx.Err() == nil || slices.Contains(asked, commit) {
			fetch.asked = append(fetch.asked, commit)
		}
	}
	fetch.next = time.Now().Add(interval)
}

// close ends the fetches. It waits only a little, since one may be queued behind an attempt's.
func (f *baseFetcher) close() {
	f.end()
	f.mu.Lock()
	defer f.mu.Unlock()
	until := time.Now().Add(maxFetchWait)
	for _, fetch := range f.latest {
		fetch.wait(context.Background(), until)
	}
}

func (b *baseFetch) isDone() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *baseFetch) wait(ctx context.Context, until time.Time) {
	select {
	case <-b.done:
	case <-time.After(time.Until(until)):
	case <-ctx.Done():
	}
}
