package secret

import "io"

// feederWindow is how much of the end of each write a Feeder reads. It is more than a usual private key takes.
const feederWindow = 4 << 10

// Feeder passes one of several streams to a shared Writer. It masks nothing, but holds back the
// beginning of a secret until the rest has come, so that no other stream can get in between.
type Feeder struct {
	set     *Set
	out     io.Writer
	pending []byte
}

// Feeder returns a Feeder for the secrets of s. Call Flush at the end of the stream.
func (s *Set) Feeder(out io.Writer) *Feeder { return &Feeder{set: s, out: out} }

func (f *Feeder) Write(p []byte) (int, error) {
	text := p
	if len(f.pending) > 0 {
		text = append(f.pending, p...)
	}
	window := max(0, len(text)-feederWindow)
	_, done := f.set.find(string(text[window:]), 0, false)
	_, err := f.out.Write(text[:window+done])
	f.pending = append(f.pending[:0], text[window+done:]...)
	return len(p), err
}

// Flush writes what was held back.
func (f *Feeder) Flush() error {
	_, err := f.out.Write(f.pending)
	f.pending = nil
	return err
}
