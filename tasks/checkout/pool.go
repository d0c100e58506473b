package checkout

import "context"

// Release gives up the checkout, with whatever in it has not been committed.
func (t *Tree) Release(context.Context) error { return t.Remove() }
