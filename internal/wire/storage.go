package wire

import (
	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// The operations on stored files.
const (
	BeginUpload Operation[[]byte, Upload]             = "begin-upload" // takes the signed event
	UploadPiece Operation[Piece, None]                = "upload-piece"
	Read        Operation[ReadRequest, []byte]        = "read"
	Repair      Operation[RepairRequest, RepairReply] = "repair"
	Erase       Operation[None, EraseReply]           = "erase"
	Redacted    Operation[None, []digest.Digest]      = "redacted" // lists the files
	Rebuild     Operation[None, None]                 = "rebuild"
)

// Upload is the permission to send an event's files. The token is empty if they are not needed.
type Upload struct {
	Token string
	Have  []int64 // the bytes of each file that an earlier try left
}

// ErrUploadGone has the client begin its upload again.
var ErrUploadGone = fault.Refused.Errorf("the upload has expired, or was made to another server").WithCode("upload-gone").
	Hintf("run the command again")

// Piece is a part of one file of an upload.
type Piece struct {
	Token  string
	File   int
	Offset int64
	Data   []byte
}

// ReadRequest asks for a piece of an object, counted from 0.
type ReadRequest struct {
	Object digest.Digest
	Piece  int
	Mend   bool // the client was given wrong bytes, so the archive should look at its copies first
}

// ErrNoSuchFile answers a ReadRequest for what the archive never stored. Only the client knows whether an event names it.
var ErrNoSuchFile = fault.Refused.Errorf("the archive has no such file, or no such piece of it").WithCode("no-such-file").
	Hintf(`"fpm show REF --json" gives the digests and sizes of a submission's files`)

// RepairRequest has the archive compare its two copies. With Deep it hashes every file in both.
type RepairRequest struct{ Deep bool }

// RepairReply says what was put right, and what could not be.
type RepairReply struct {
	Repaired []string `json:"repaired"`
	Lost     []string `json:"lost"`
}

// EraseReply says that no bytes of redacted files are left. An older server sends it empty, without having looked.
type EraseReply struct{ Checked bool }

// Unerased says where bytes of redacted files may be left, and why.
func Unerased(format string, args ...any) error {
	return fault.Unavailable.Errorf("the redaction is in the log, but its bytes are not all gone: "+format, args...).
		WithCode("unerased").
		Hintf(`free some space on the archive's disk or bring its cluster up, then run this again or "fpm repair"`)
}

// ErrUnchecked is the answer of a cluster, whose nodes' disks no server can read.
var ErrUnchecked = fault.Refused.Errorf("the redaction is in the log, and the cluster was made to overwrite its bytes, " +
	"but fpm cannot check that: they may be left in the nodes' blocks and Raft logs, and in the other servers' folders").
	WithCode("unchecked").
	Hintf("to be sure, start every server, and empty and refill the nodes one at a time, as docs/operating.md says")
