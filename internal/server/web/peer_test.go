package web

import (
	"strings"
	"testing"
)

func TestOnlyAnOpenConnectionNamesItsUser(t *testing.T) {
	// A synthetic table. Its first line is the server's end, and its second a client's that has closed.
	const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1F90 0100007F:C001 01 00000000:00000000 00:00000000 00000000   500        0 1
   1: 0100007F:C002 0100007F:1F90 06 00000000:00000000 00:00000000 00000000     0        0 2
   2: 0100007F:C001 0100007F:1F90 01 00000000:00000000 00:00000000 00000000  1000        0 3
`
	for client, want := range map[string]string{"0100007F:C001": "1000", "0100007F:C002": "", "0100007F:C003": ""} {
		if got := userInTable(strings.NewReader(table), client, "0100007F:1F90"); got != want {
			t.Errorf("%s is the user %q, want %q", client, got, want)
		}
	}
}
