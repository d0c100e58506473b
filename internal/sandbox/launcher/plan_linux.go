package launcher

// Variable makes a process a launcher. It holds the descriptor of an encoded Plan, and the next descriptor is a Landlock ruleset.
const Variable = "CLAUDE_FLOW_LAUNCHER"

// Plan is what a launcher does.
type Plan struct {
	Path, Dir string
	Args, Env []string
	Mounts    []Mount
	// Filter is a seccomp program.
	Filter []byte
	// Mark becomes the limit on file locks.
	Mark uint64
}

// MountKind says what a Mount does to its path.
type MountKind byte

// The kinds of Mount.
const (
	// Pin changes nothing, but that the folder cannot be renamed.
	Pin MountKind = iota
	ReadOnly
	// Empty puts an empty folder over it.
	Empty
	// Blank makes a file look empty.
	Blank
)

// Mount is one change to the launcher's view of the files.
type Mount struct {
	Kind MountKind
	Path string
}

// Encode writes numbers as eight bytes, and each text or list after its length.
func (p Plan) Encode() []byte {
	var data []byte
	number := func(n uint64) {
		for shift := 0; shift < 64; shift += 8 {
			data = append(data, byte(n>>shift))
		}
	}
	list := func(texts ...string) {
		number(uint64(len(texts)))
		for _, text := range texts {
			number(uint64(len(text)))
			data = append(data, text...)
		}
	}
	var mounts []string
	for _, m := range p.Mounts {
		mounts = append(mounts, string([]byte{byte(m.Kind)})+m.Path)
	}
	number(p.Mark)
	list(p.Path, p.Dir, string(p.Filter))
	list(p.Args...)
	list(p.Env...)
	list(mounts...)
	return data
}

func decode(data []byte) (p Plan) {
	number := func() (n uint64) {
		for i, b := range data[:8] {
			n |= uint64(b) << (8 * i)
		}
		data = data[8:]
		return n
	}
	list := func() (texts []string) {
		for range number() {
			length := number()
			texts, data = append(texts, string(data[:length])), data[length:]
		}
		return texts
	}
	p.Mark = number()
	first := list()
	p.Path, p.Dir, p.Filter = first[0], first[1], []byte(first[2])
	p.Args = list()
	p.Env = list()
	for _, m := range list() {
		p.Mounts = append(p.Mounts, Mount{MountKind(m[0]), m[1:]})
	}
	return p
}
