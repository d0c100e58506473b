package events

import (
	"context"
	"sort"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	batchSize = 512
	minCached = 4096 // events kept in memory, at least
)

// Bus follows the event log and wakes readers that wait for new events.
type Bus struct {
	db      *store.DB
	stop    context.CancelFunc
	stopped chan struct{}

	mu        sync.Mutex // guards the fields below
	cache     []Encoded  // every event after floor; only ever appended to or replaced
	floor     int64
	published chan struct{}
	watchers  map[string]map[chan struct{}]bool
}

// NewBus starts following db's log.
func NewBus(ctx context.Context, db *store.DB, log *zap.Logger) (*Bus, error) {
	last, err := store.View(ctx, db, LastSeq)
	if err != nil {
		return nil, fault.Wrap(err, "cannot read the event log")
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	b := &Bus{
		db: db, stop: stop, stopped: make(chan struct{}),
		floor: last, published: make(chan struct{}), watchers: map[string]map[chan struct{}]bool{},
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
		var list []Encoded
		if appended, complete := b.db.TakeAppended(); complete && caughtUp {
			for _, record := range appended {
				if e := record.(Event); e.Seq > last {
					list = append(list, encodeOnce(e))
				}
			}
		} else {
			var err error
			if list, err = b.read(ctx, last); err != nil && ctx.Err() == nil {
				log.Error("cannot read the event log", zap.Error(err))
				retry = time.After(time.Second)
			}
			caughtUp = err == nil && len(list) < batchSize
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

func encodeOnce(e Event) Encoded {
	return Encoded{e, sync.OnceValue(func() []byte { return jsonrpc.Raw(e) })}
}

func (b *Bus) read(ctx context.Context, after int64) ([]Encoded, error) {
	list, err := store.View(ctx, b.db, func(tx *store.Tx) ([]Event, error) { return Since(tx, after, batchSize) })
	encoded := make([]Encoded, len(list))
	for i, e := range list {
		encoded[i] = encodeOnce(e)
	}
	return encoded, err
}

func (b *Bus) publish(list []Encoded) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cache = append(b.cache, list...)
	if extra := len(b.cache) - minCached; extra >= minCached {
		b.floor = b.cache[extra-1].Seq
		b.cache = append([]Encoded(nil), b.cache[extra:]...)
	}
	close(b.published)
	b.published = make(chan struct{})
	for _, e := range list {
		for _, key := range [...]string{e.Subject, e.Type, e.Family()} {
			for watcher := range b.watchers[key] {
				select {
				case watcher <- struct{}{}:
				default:
				}
			}
		}
	}
}

// LastSeq returns the number of the newest committed event.
func (b *Bus) LastSeq(ctx context.Context) (int64, error) { return store.View(ctx, b.db, LastSeq) }

// Next returns the events that follow seq, waiting until there are some. Callers must not change them.
func (b *Bus) Next(ctx context.Context, seq int64) ([]Encoded, error) {
	for {
		b.mu.Lock()
		cache, floor, published := b.cache, b.floor, b.published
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
		case <-published:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Watch returns a channel that is signalled after events with any of the keys,
// each a subject, a type, or a family such as "task:". Signals coalesce.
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
			delete(b.watchers[key], watcher)
			if len(b.watchers[key]) == 0 {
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
			timeout = nil // call done one last time
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
