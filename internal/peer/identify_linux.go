package peer

import (
	"net/netip"
	"os"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// Supported says whether this system tells who holds a socket.
const Supported = true

func identify(server, client netip.AddrPort) Peer {
	if !isLocal(client.Addr()) {
		return Peer{Kind: Other}
	}
	theirs, listed := findSocket(client, server)
	if listed && theirs.inode == 0 {
		return Peer{Kind: Unknown} // closed, and its process may have gone too
	}
	outside := Peer{Kind: Other}
	if listed && theirs.uid == os.Geteuid() {
		outside.Kind = SameUser
	}
	if listed {
		if pid, found := findHolder(theirs); found {
			if mark, err := sandbox.MarkOf(pid); mark != 0 {
				return Peer{Kind: Sandboxed, Mark: mark}
			} else if err == nil {
				return outside
			}
		}
	}

	// The holder may be sshd, another user's process, or outside this container. Or the socket is
	// not listed at all, since the address was translated. Or a sandboxed process is hiding it.
	ours, _ := findSocket(server, client)
	if sandboxCouldHold(theirs, cgroupMount(ours)) {
		return Peer{Kind: Unknown}
	}
	// A sandboxed holder may have ended during the search. That has closed the socket.
	ours, _ = findSocket(server, client)
	if still, _ := findSocket(client, server); still.inode != theirs.inode || !listed && !ours.established {
		return Peer{Kind: Unknown}
	}
	return outside
}
