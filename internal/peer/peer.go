// Package peer finds out who is at the other end of a TCP connection: which user, and whether from a sandbox.
//
// A sandboxed process has the user's uid and an open network, so only the process that holds the socket tells the two apart.
// It can hide a socket, and so a holder that is not found counts as sandboxed unless no sandboxed process could be it.
// Set ConnContext on a server, and call Of in a handler. docs/access.md says what is not covered.
package peer

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
)

// Kind says what was found of a peer.
type Kind int

// The kinds of peer.
const (
	// Unknown may be sandboxed: it has closed its socket, or a sandboxed process could be hiding that.
	Unknown Kind = iota
	// Sandboxed is a process in a sandbox, of this daemon or another.
	Sandboxed
	// SameUser is a process of this process's user, in no sandbox.
	SameUser
	// Other is another user's process, or another machine.
	Other
)

// Peer is the other end of a connection.
type Peer struct {
	Kind Kind
	// Mark is the sandbox.Policy.Mark of a Sandboxed peer.
	Mark uint64
}

// MayBeSandboxed reports whether p is not known to be outside every sandbox.
func (p Peer) MayBeSandboxed() bool { return p.Kind == Unknown || p.Kind == Sandboxed }

type peerKey struct{}

// ConnContext is for http.Server. It begins to identify the peer at once, so that a client cannot choose the moment by delaying its request.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	find := sync.OnceValue(func() Peer { return Identify(conn.LocalAddr().String(), conn.RemoteAddr().String()) })
	go find()
	return context.WithValue(ctx, peerKey{}, find)
}

// With returns a context whose requests come from p.
func With(ctx context.Context, p Peer) context.Context {
	return context.WithValue(ctx, peerKey{}, func() Peer { return p })
}

// Of returns the peer of a request. One that came over no connection was made by this process.
func Of(r *http.Request) Peer {
	if find, ok := r.Context().Value(peerKey{}).(func() Peer); ok {
		return find()
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		return Identify(local.String(), r.RemoteAddr)
	}
	return Peer{Kind: SameUser}
}

// Identify returns the peer of an open connection that this process has accepted, given its two addresses.
func Identify(local, remote string) Peer {
	server, serverErr := netip.ParseAddrPort(local)
	client, clientErr := netip.ParseAddrPort(remote)
	if serverErr != nil || clientErr != nil {
		return Peer{Kind: Unknown}
	}
	return identify(server, client)
}
