package events

import (
	"context"
	"sort"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	batch  = 512
	recent = 4096 // events kept in memory, at least
)

// Bus follows the log and wakes those who wait for it.
type Bus struct {
	db      *store.DB
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex // guards the fields below
	cache    []Shared   // every event after floor; only ever appended to or replaced
	floor    int64
	grown    chan struct{}
	watchers map[string]map[chan struct{}]bool
}

// NewBus starts following db's log.
func NewBus(ctx context.Context, db *store.DB, log *zap.Logger) (*Bus, error) {
	last, err := store.View(ctx, db, Last)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	b := &Bus{
		db: db, stop: stop, stopped: make(chan struct{}),
		floor: last, grown: make(chan struct{}), watchers: map[string]map[chan struct{}]bool{},
	}
	go b.follow(ctx, last, log)
	return b, nil
}

// Close stops following the log.
func (b *Bus) Close() {
	b.stop()
	<-b.stopped
}

func (b *Bus) follow(ctx context.Context, last int64, log *zap.Logger) {
	defer close(b.stopped)
	for caughtUp := false; ctx.Err() == nil; {
		changed := b.db.Changed()
		var retry <-chan time.Time
		var list []Shared
		if told, whole := b.db.Told(); whole && caughtUp {
			for _, record := range told {
				if e := record.(Event); e.Seq > last {
					list = append(list, share(e))
				}
			}
		} else {
			var err error
			if list, err = b.read(ctx, last); err != nil && ctx.Err() == nil {
				log.Error("cannot read the event log", zap.Error(err))
				retry = time.After(time.Second)
			}
			caughtUp = err == nil && len(list) < batch
		}
		if len(list) > 0 {
			last = list[len(list)-1].Seq
			b.publish(list)
		}
		if caughtUp || retry != nil {
			select {
			case <-changed:
			case <-retry:
			case <-ctx.Done():
			}
		}
	}
}

func share(e Event) Shared { return Shared{e, sync.OnceValue(func() []byte { return jsonrpc.Raw(e) })} }

func (b *Bus) read(ctx context.Context, after int64) ([]Shared, error) {
	list, err := store.View(ctx, b.db, func(tx *store.Tx) ([]Event, error) { return Since(tx, after, batch) })
	shared := make([]Shared, len(list))
	for i, e := range list {
		shared[i] = share(e)
	}
	return shared, err
}

func (b *Bus) publish(list []Shared) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cache = append(b.cache, list...)
	if extra := len(b.cache) - recent; extra >= recent {
		b.floor = b.cache[extra-1].Seq
		b.cache = append([]Shared(nil), b.cache[extra:]...)
	}
	close(b.grown)
	b.grown = make(chan struct{})
	for _, e := range list {
		for _, key := range [...]string{e.Subject, e.Family()} {
			for watcher := range b.watchers[key] {
				select {
				case watcher <- struct{}{}:
				default:
				}
			}
		}
	}
}

// Now returns the number of the newest committed event.
func (b *Bus) Now(ctx context.Context) (int64, error) { return store.View(ctx, b.db, Last) }

// Next returns the events that follow seq, waiting until there are some. Callers must not change them.
func (b *Bus) Next(ctx context.Context, seq int64) ([]Shared, error) {
	for {
		b.mu.Lock()
		cache, floor, grown := b.cache, b.floor, b.grown
		b.mu.Unlock()
		if seq < floor {
			if list, err := b.read(ctx, seq); err != nil || len(list) > 0 {
				return list, err
			}
		}
		if i := sort.Search(len(cache), func(i int) bool { return cache[i].Seq > seq }); i < len(cache) {
			return cache[i:], nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Watch returns a channel that is signalled after events with any of the keys,
// each a subject or a family such as "task:". Signals coalesce.
func (b *Bus) Watch(keys ...string) (signal <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		if b.watchers[key] == nil {
			b.watchers[key] = map[chan struct{}]bool{}
		}
		b.watchers[key][watcher] = true
	}
	return watcher, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, key := range keys {
			if delete(b.watchers[key], watcher); len(b.watchers[key]) == 0 {
				delete(b.watchers, key)
			}
		}
	}
}

// Await calls done now and after each event with the key, until
// it reports true or the time is up. Running out of time is not an error.
func (b *Bus) Await(ctx context.Context, key string, limit time.Duration, done func() (bool, error)) error {
	signal, stop := b.Watch(key)
	defer stop()
	timeout := time.After(limit)
	for {
		if ok, err := done(); ok || err != nil || timeout == nil {
			return err
		}
		select {
		case <-signal:
		case <-timeout:
			timeout = nil // one last look
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
