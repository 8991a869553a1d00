package fpmtest

import (
	"os"

	"golang.org/x/sys/unix"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// LimitFiles fails each write of a process that goes beyond a size of file, as a full disk would. It needs no root.
func LimitFiles(process *os.Process, size int64) (lift func()) {
	var before unix.Rlimit
	synthetic.Must(0, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, nil, &before))
	synthetic.Must(0, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(size), Max: before.Max}, nil))
	return func() { synthetic.Must(0, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &before, nil)) }
}
