package forge

import (
	"container/list"
	"sync"
)

const cacheBytes = 4 << 20

// cached is a reply, with the ETag by which to ask whether it has changed.
type cached struct {
	etag, link string
	body       []byte
}

type cacheEntry struct {
	key string
	cached
}

func (e cacheEntry) size() int {
	const overhead = 200
	return overhead + len(e.key) + len(e.etag) + len(e.link) + len(e.body)
}

// cache keeps what was used last, up to cacheBytes.
type cache struct {
	mu      sync.Mutex
	byKey   map[string]*list.Element
	entries list.List // of cacheEntry, the last used first
	size    int
}

// get returns the zero value for a key that it lacks.
func (c *cache) get(key string) cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.byKey[key]
	if element == nil {
		return cached{}
	}
	c.entries.MoveToFront(element)
	return element.Value.(cacheEntry).cached
}

func (c *cache) put(key string, value cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byKey[key]; old != nil {
		c.remove(old)
	}
	entry := cacheEntry{key, value}
	if entry.size() > cacheBytes/4 { // it would push out too much else
		return
	}
	if c.byKey == nil {
		c.byKey = map[string]*list.Element{}
	}
	c.byKey[key] = c.entries.PushFront(entry)
	for c.size += entry.size(); c.size > cacheBytes; {
		c.remove(c.entries.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.entries.Remove(element).(cacheEntry)
	delete(c.byKey, entry.key)
	c.size -= entry.size()
}
