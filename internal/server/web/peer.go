package web

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
)

type peerKey struct{}

// withPeer lets a connection's requests ask for the user at its other end, who is looked up at most once.
func withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, sync.OnceValue(func() string { return userAt(conn) }))
}

// peerOf is the id of the local user who made a request. It is empty if the system does not tell, as only Linux does.
func peerOf(r *http.Request) string {
	if peer, known := r.Context().Value(peerKey{}).(func() string); known {
		return peer()
	}
	return ""
}

// userAt finds the other end of a loopback connection in the kernel's tables of sockets, which name its owner.
func userAt(conn net.Conn) string {
	here, isTCP := conn.LocalAddr().(*net.TCPAddr)
	if !isTCP {
		return ""
	}
	server, client := here.AddrPort(), conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	// A table that changes while it is read may skip a line.
	const tries = 3
	for range tries {
		if server.Addr().Unmap().Is4() {
			if user := userInFile("/proc/net/tcp", client, server, netip.Addr.Unmap); user != "" {
				return user
			}
		}
		asIPv6 := func(address netip.Addr) netip.Addr { return netip.AddrFrom16(address.As16()) }
		if user := userInFile("/proc/net/tcp6", client, server, asIPv6); user != "" {
			return user
		}
	}
	return ""
}

func userInFile(path string, client, server netip.AddrPort, form func(netip.Addr) netip.Addr) string {
	table, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer table.Close()
	return userInTable(table, endpoint(form(client.Addr()), client.Port()), endpoint(form(server.Addr()), server.Port()))
}

// endpoint writes an address as the kernel's tables do.
func endpoint(address netip.Addr, port uint16) string {
	var text strings.Builder
	const wordSize = 4
	for word := range slices.Chunk(address.AsSlice(), wordSize) {
		fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text.String(), port)
}

// userInTable takes only an open connection: a socket that its owner has closed is listed as root's.
func userInTable(table io.Reader, client, server string) string {
	const established, userColumn = "01", 7
	wanted := " " + client + " " + server + " " + established + " "
	for lines := bufio.NewScanner(table); lines.Scan(); {
		if !strings.Contains(lines.Text(), wanted) {
			continue
		}
		if columns := strings.Fields(lines.Text()); len(columns) > userColumn {
			return columns[userColumn]
		}
	}
	return ""
}
