package checkout

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"
)

// readBlobs passes on the content of each object as a stream, since a file may be of any size. call says which repository has them.
func (r *Repo) readBlobs(ctx context.Context, call gitCall, ids []string, read func(i int, content *io.LimitedReader) error) error {
	output, input := io.Pipe()
	var running sync.WaitGroup
	defer running.Wait()
	defer output.Close()
	call.stdin, call.stdout = linesOf(ids), input
	running.Go(func() {
		_, err := r.run(ctx, call, "cat-file", "--batch=%(objectsize)", "--buffer")
		input.CloseWithError(err)
	})
	objects := bufio.NewReader(output)
	for i, id := range ids {
		content := &io.LimitedReader{R: objects}
		_, err := fmt.Fscanln(objects, &content.N)
		if err == nil {
			err = read(i, content)
		}
		if err == nil {
			_, err = objects.Discard(int(content.N) + len("\n"))
		}
		if err != nil {
			return fmt.Errorf("cannot read the object %.12s: %w", id, err)
		}
	}
	return nil
}

func (r *Repo) hasObject(ctx context.Context, id string) bool {
	_, err := r.git(ctx, r.root, "cat-file", "-e", id)
	return err == nil
}
