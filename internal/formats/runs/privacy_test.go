package runs

import (
	"bytes"
	"testing"

	"example.com/fpm/policy/privacy"
)

// synthetic is the start of a made-up result.
const synthetic = `{"duration": 10, "completed": 5, `

func TestAStrippedFileConfirmsNoGuess(t *testing.T) {
	first, err := Strip([]byte(synthetic+`"host": "gpuq17"}`), new(privacy.Cleaner))
	if err != nil {
		t.Fatal(err)
	}
	second, err := Strip([]byte(synthetic+`"host": "gpuq18"}`), new(privacy.Cleaner))
	if err != nil || !bytes.Equal(first, second) {
		t.Errorf("the copies tell the hosts apart (%v):\n%s\n%s", err, first, second)
	}
}

func TestEitherMarkSaysStripped(t *testing.T) {
	for _, mark := range []string{`true`, `{"original_sha256": "00"}`} {
		file, err := Parse([]byte(synthetic + `"fpm_stripped": ` + mark + `}`))
		if err != nil || !file.Stripped {
			t.Errorf("%s is not read as stripped: %v", mark, err)
		}
	}
}
