package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// seatbeltBase begins each profile for macOS. The services are those for users, preferences, logging, names and certificates.
// The keychain is not among them.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read file-read* system-socket)
(allow signal process-info* (target same-sandbox))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd") (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd") (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent") (global-name "com.apple.FSEvents"))
`

// seatbeltEnd comes last, since /dev is hidden. Names stay visible, as they do on Linux.
const seatbeltEnd = `(allow file-read-data (vnode-type DIRECTORY))
(allow file-read-data file-write-data file-ioctl (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+|ptmx|tty|dtracehelper)$"))
`

// seatbeltArguments returns the arguments of sandbox-exec for a resolved policy. In a profile the last rule that matches decides.
// Paths are parameters, so none is ever read as part of the profile.
func (p *Policy) seatbeltArguments() (args []string) {
	var profile strings.Builder
	rule := func(format string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(args))
			args = append(args, "-D"+name+"="+path)
			fmt.Fprintf(&profile, format+"\n", `(param "`+name+`")`)
		}
	}
	byLength := slices.Concat(p.Hide, p.Read)
	slices.SortStableFunc(byLength, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, path := range byLength {
		if slices.Contains(p.Read, path) {
			rule("(allow file-read-data (subpath %s))", path)
		} else {
			rule("(deny file-read-data (subpath %s))", path)
		}
	}
	rule("(allow file-read-data file-write* (subpath %s))", p.Write...)
	rule("(allow network-bind (local unix-socket (subpath %[1]s)))\n(allow network-outbound (remote unix-socket (subpath %[1]s)))", slices.Concat(p.Write, p.Sockets)...)
	rule("(deny file-read-data file-write* (subpath %s))", p.Cover...)
	rule("(deny file-write* (subpath %s))", p.Protect...)
	// Rules go by path, so moving a folder above a covered one would uncover it.
	for _, path := range slices.Concat(p.Cover, p.Protect) {
		for dir := filepath.Dir(path); dir != "/" && longestMatch(p.Write, dir) >= 0; dir = filepath.Dir(dir) {
			rule("(deny file-write-unlink (literal %s))", dir)
		}
	}
	return append(args, "-p", seatbeltBase+profile.String()+seatbeltEnd)
}
