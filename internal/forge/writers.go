package forge

import "context"

// writers are the users with write access to a repository. The forge is asked once about each.
type writers struct {
	driver driver
	known  map[string]bool
}

func newWriters(d driver) writers {
	return writers{driver: d, known: map[string]bool{"": false}} // a deleted user has no name
}

func (w writers) has(ctx context.Context, login string) (bool, error) {
	if _, asked := w.known[login]; !asked {
		can, err := w.driver.canWrite(ctx, login)
		if err != nil {
			return false, err
		}
		w.known[login] = can
	}
	return w.known[login], nil
}
