package hardware

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
)

// Report is a machine, with the identifiers that never leave this process as they are.
type Report struct {
	machine  events.Machine
	hostName string
	devices  []string // one for each card
}

// add takes a card with what may identify it, best first.
func (r *Report) add(card events.Card, identifiers ...string) {
	var device string
	if i := slices.IndexFunc(identifiers, isIdentifier); i >= 0 {
		device = strings.ToLower(identifiers[i])
	}
	r.machine.GPUs = append(r.machine.GPUs, card)
	r.devices = append(r.devices, device)
}

// isIdentifier is false of the zeros and words that tools, and those who publish reports, put in place of one.
func isIdentifier(id string) bool {
	return strings.ContainsAny(strings.TrimPrefix(id, "GPU-"), "123456789") && text(id) != nil
}

// Machine gives the report with its cards' identifiers hashed for an archive. For the zero archive they are left out.
// They are too long to guess, so the archive's id is key enough, and members who share a card get the same hash.
// HostID names the host.
func (r *Report) Machine(registry Registry, archive digest.Digest) events.Machine {
	machine := r.machine
	machine.GPUs = slices.Clone(machine.GPUs)
	for i, device := range r.devices {
		if device != "" && !archive.IsZero() {
			machine.GPUs[i].Device = new(keyedHash(archive[:], "device\n"+device))
		}
		registry.Complete(&machine.GPUs[i])
	}
	return machine
}

// SystemID names a machine by its cards' identities, so that a saved report and a probe agree, or else by what it has.
func SystemID(machine events.Machine) string {
	var devices, models []string
	for _, card := range machine.GPUs {
		models = append(models, Value(card.Name)+Value(card.PCIID))
		if card.Device != nil {
			devices = append(devices, card.Device.String())
		}
	}
	slices.Sort(devices)
	if devices == nil {
		devices = append(slices.Clone(models), Value(machine.Host.ID).String())
	}
	return "system-" + digest.Of([]byte(strings.Join(devices, "\n"))).Short()
}

// Parse reads the saved output of a GPU tool. It says nothing of the host.
func Parse(saved []byte) (*Report, error) {
	r := &Report{}
	if err := r.read(saved); err != nil {
		return nil, fault.Refused.Errorf("%v", err).
			Hintf(`save the output of "nvidia-smi -q -x", "amd-smi static --json", ` +
				`"rocm-smi -a --showmeminfo vram --json" or "system_profiler SPDisplaysDataType -json"`)
	}
	r.machine.Source += ", saved"
	return r, nil
}

// read adds the cards of one tool's output.
func (r *Report) read(saved []byte) error {
	content, err := document.Text(saved)
	if err != nil {
		return err
	}
	before := len(r.machine.GPUs)
	source, err := r.readText(content)
	if len(r.machine.GPUs) > before || r.machine.Source == "" {
		r.machine.Source = strings.TrimPrefix(r.machine.Source+" and "+source, " and ")
	}
	if err != nil {
		return err
	}
	if len(r.machine.GPUs) > events.MaxCards {
		return fmt.Errorf("it has %d cards, and the limit is %d", len(r.machine.GPUs), events.MaxCards)
	}
	return nil
}

// readText knows a tool by its output, and returns its name. A new reader is a file, and a case here or in readJSON.
func (r *Report) readText(content []byte) (source string, _ error) {
	switch {
	case bytes.Contains(content, []byte(xmlRoot)):
		return "nvidia-smi", r.readNVIDIAXML(content)
	case bytes.Contains(content, []byte("Attached GPUs")):
		return "nvidia-smi", r.readNVIDIAText(content)
	}
	return r.readJSON(content)
}

func hasCardKey(object document.Object) bool {
	for key := range object {
		if strings.HasPrefix(key, "card") {
			return true
		}
	}
	return false
}

func (r *Report) readJSON(content []byte) (source string, _ error) {
	values, err := document.ParseStream(content)
	if err != nil {
		return "", err
	}
	for _, value := range values {
		object := document.As[document.Object](value)
		switch {
		case object["SPDisplaysDataType"] != nil:
			source = "system_profiler"
			r.readApple(object)
		case object["gpu_data"] != nil || object["asic"] != nil:
			source = "amd-smi"
			r.readAMD(object)
		case hasCardKey(object):
			source = "rocm-smi"
			r.readROCm(object)
		}
	}
	if source == "" {
		return "", errors.New("it is not a report of nvidia-smi -q, amd-smi, rocm-smi or system_profiler")
	}
	return source, nil
}
