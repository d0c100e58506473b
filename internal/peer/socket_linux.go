package peer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is one end of a TCP connection. The zero value is one of which nothing is known.
type socket struct {
	// inode is 0 once every process has closed it.
	inode       uint64
	uid         int
	established bool
	// cgroup is the id of the cgroup in which it was created, or 0 if the kernel does not say.
	cgroup uint64
}

// These are from linux/inet_diag.h and net/tcp_states.h.
const (
	stateEstablished, stateListen = 1, 10
	attributeCgroup               = 21
	noCookie                      = ^uint64(0)
)

type socketID struct {
	OwnPort, OtherPort [2]byte
	Own, Other         [16]byte
	Interface          uint32
	Cookie             uint64
}

type diagRequest struct {
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

type diagReply struct {
	Family, State, _, _ uint8
	ID                  socketID
	_, _, _, UID, Inode uint32
}

// findSocket returns the socket in this network namespace that has the address own, and is connected to other.
func findSocket(own, other netip.AddrPort) (socket, bool) {
	if s, found := askForSocket(own, other); found {
		return s, true
	}
	// The lookup misses a socket that is bound to an interface, and needs a module that the kernel may lack.
	return searchSocketTables(own, other)
}

func askForSocket(own, other netip.AddrPort) (s socket, found bool) {
	request := diagRequest{Family: family(own.Addr()), Protocol: unix.IPPROTO_TCP, States: ^uint32(0), ID: socketID{Cookie: noCookie}}
	binary.BigEndian.PutUint16(request.ID.OwnPort[:], own.Port())
	binary.BigEndian.PutUint16(request.ID.OtherPort[:], other.Port())
	copy(request.ID.Own[:], own.Addr().AsSlice())
	copy(request.ID.Other[:], other.Addr().AsSlice())
	var reply diagReply
	attributes, err := askKernel(unix.NETLINK_SOCK_DIAG, unix.SOCK_DIAG_BY_FAMILY, encode(request), &reply)
	if err != nil || reply.State == stateListen { // with no such connection, the kernel answers with a listener on that port
		return s, false
	}
	s = socket{inode: uint64(reply.Inode), uid: int(reply.UID), established: reply.State == stateEstablished}
	for len(attributes) >= unix.SizeofNlAttr {
		size, kind := int(binary.NativeEndian.Uint16(attributes)), binary.NativeEndian.Uint16(attributes[2:])
		if size < unix.SizeofNlAttr || size > len(attributes) {
			break
		}
		if kind == attributeCgroup && size == unix.SizeofNlAttr+8 {
			s.cgroup = binary.NativeEndian.Uint64(attributes[unix.SizeofNlAttr:])
		}
		attributes = attributes[min(len(attributes), (size+unix.NLA_ALIGNTO-1)&^(unix.NLA_ALIGNTO-1)):]
	}
	return s, true
}

// searchSocketTables reads the list of all sockets, which takes a millisecond or more.
func searchSocketTables(own, other netip.AddrPort) (socket, bool) {
	if own.Addr().Is4() {
		if s, found := searchTable("/proc/net/tcp", own, other); found {
			return s, true
		}
	}
	as6 := func(a netip.AddrPort) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr().As16()), a.Port())
	}
	return searchTable("/proc/net/tcp6", as6(own), as6(other))
}

func searchTable(path string, own, other netip.AddrPort) (socket, bool) {
	table, err := os.Open(path)
	if err != nil {
		return socket{}, false
	}
	defer table.Close()
	const state, uid, inode = 0, 4, 6 // counted from after the addresses
	addresses := " " + asInTable(own) + " " + asInTable(other) + " "
	for lines := bufio.NewScanner(table); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), addresses)
		if fields := strings.Fields(rest); len(fields) > inode {
			s := socket{established: fields[state] == fmt.Sprintf("%02X", stateEstablished)}
			var uidErr, inodeErr error
			s.uid, uidErr = strconv.Atoi(fields[uid])
			s.inode, inodeErr = strconv.ParseUint(fields[inode], 10, 64)
			return s, uidErr == nil && inodeErr == nil
		}
	}
	return socket{}, false
}

func asInTable(address netip.AddrPort) (text string) {
	for bytes := address.Addr().AsSlice(); len(bytes) > 0; bytes = bytes[4:] {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(bytes))
	}
	return fmt.Sprintf("%s:%04X", text, address.Port())
}

// isLocal reports whether an address may be this machine's. It asks for the route, since a whole range can be local with no interface to show it.
func isLocal(address netip.Addr) bool {
	if address.IsLoopback() {
		return true
	}
	if address.Zone() != "" { // its route depends on the interface
		own, err := net.InterfaceAddrs()
		return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), address.WithZone("").String()+"/") })
	}
	request := encode(unix.RtMsg{Family: family(address), Dst_len: uint8(address.BitLen())},
		unix.RtAttr{Len: uint16(unix.SizeofRtAttr + address.BitLen()/8), Type: unix.RTA_DST}, address.AsSlice())
	var route unix.RtMsg
	if _, err := askKernel(unix.NETLINK_ROUTE, unix.RTM_GETROUTE, request, &route); err != nil {
		return !errors.Is(err, unix.ENETUNREACH) && !errors.Is(err, unix.EHOSTUNREACH)
	}
	return route.Type == unix.RTN_LOCAL || route.Type == unix.RTN_ANYCAST
}

func family(address netip.Addr) uint8 {
	if address.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func encode(parts ...any) (data []byte) {
	for _, part := range parts {
		data, _ = binary.Append(data, binary.NativeEndian, part) // each has a fixed size
	}
	return data
}

// askKernel sends one netlink request, decodes the start of the answer into reply, and returns the rest of it.
func askKernel(protocol int, kind uint16, request []byte, reply any) (rest []byte, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	message := encode(unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(request)), Type: kind, Flags: unix.NLM_F_REQUEST}, request)
	// Once connected, the socket takes messages from the kernel only.
	if err := unix.Connect(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	if _, err := unix.Write(fd, message); err != nil {
		return nil, err
	}
	buffer := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT) // the kernel has answered during the write
	if err != nil {
		return nil, err
	}
	answers, err := syscall.ParseNetlinkMessage(buffer[:n])
	if err != nil || len(answers) == 0 || len(answers[0].Data) < 4 {
		return nil, unix.EBADMSG
	}
	data := answers[0].Data
	if answers[0].Header.Type == unix.NLMSG_ERROR {
		return nil, unix.Errno(-int32(binary.NativeEndian.Uint32(data)))
	}
	used, err := binary.Decode(data, binary.NativeEndian, reply)
	return data[used:], err
}
