package peer

import "net/netip"

// Supported says whether this system tells who holds a socket. Here every peer on loopback counts as SameUser.
const Supported = false

func identify(_, client netip.AddrPort) Peer {
	if client.Addr().IsLoopback() {
		return Peer{Kind: SameUser}
	}
	return Peer{Kind: Other}
}
