package pins

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/store/blob"
)

// receiptName is the file in each profile's root that holds its receipt.
const receiptName = ".fpm-pin.json"

// receipt is what the last fetch into a profile's root wrote there, and what it learnt of the standing.
// One from before there was --offline has only Stands and Files.
type receipt struct {
	Stands bool   `json:"stands"`
	Files  []File `json:"files"`

	Archive    digest.Digest `json:"archive_id,omitzero"`
	Submission digest.Digest `json:"submission,omitzero"`
	Size       int64         `json:"size,omitzero"`       // of the log that was replayed
	Checkpoint string        `json:"checkpoint,omitzero"` // of that size, with any cosignatures
	Problem    string        `json:"problem,omitzero"`    // why it does not stand
	// Development and Caveat are what Options may refuse.
	Development bool   `json:"development,omitzero"`
	Caveat      string `json:"caveat,omitzero"`
}

// readReceipt gives the zero receipt, which vouches for nothing, if the file is missing or damaged.
func readReceipt(root string) receipt {
	var r receipt
	saved, err := os.ReadFile(filepath.Join(root, receiptName))
	if err != nil || json.Unmarshal(saved, &r) != nil {
		return receipt{}
	}
	return r
}

func (r receipt) file() blob.File {
	text, _ := json.Marshal(r) // reasons and notes are valid text
	return blob.File{Blob: blob.FromBytes(text), Name: receiptName}
}
