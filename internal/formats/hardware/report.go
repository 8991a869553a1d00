package hardware

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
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

func (r *Report) add(card events.Card, identifiers ...string) {
	// Tools and those who publish reports put zeros and words in place of an identifier.
	i := slices.IndexFunc(identifiers, func(id string) bool {
		return strings.ContainsAny(strings.TrimPrefix(id, "GPU-"), "123456789") && text(id) != nil
	})
	r.machine.GPUs, r.devices = append(r.machine.GPUs, card), append(r.devices, "")
	if i >= 0 {
		r.devices[len(r.devices)-1] = strings.ToLower(identifiers[i])
	}
}

// Machine gives the report with its cards' identifiers hashed for an archive, or for none left out. They are too long
// to guess, so the archive's id is key enough, and members who share a card get the same hash. HostID names the host.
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
		if models = append(models, Value(card.Name)+Value(card.PCIID)); card.Device != nil {
			devices = append(devices, card.Device.String())
		}
	}
	if slices.Sort(devices); devices == nil {
		devices = append(slices.Clone(models), Value(machine.Host.ID).String())
	}
	return "system-" + digest.Of([]byte(strings.Join(devices, "\n"))).Short()
}

// Parse reads the saved output of a GPU tool. It says nothing of the host.
func Parse(saved []byte) (*Report, error) {
	r := &Report{}
	if err := r.read(saved); err != nil {
		return nil, fault.Refused.Errorf("%v", err).
			Hintf(`save the output of "nvidia-smi -q -x", "amd-smi static --json", "rocm-smi -a --showmeminfo vram --json" or "system_profiler SPDisplaysDataType -json"`)
	}
	r.machine.Source += ", saved"
	return r, nil
}

func (r *Report) read(saved []byte) error {
	content, err := document.Text(saved)
	if err != nil {
		return err
	}
	before := len(r.machine.GPUs)
	var source string
	switch {
	case bytes.Contains(content, []byte("<nvidia_smi_log")):
		source, err = "nvidia-smi", r.readNVIDIAXML(content)
	case bytes.Contains(content, []byte("Attached GPUs")):
		source, err = "nvidia-smi", r.readNVIDIAText(content)
	default:
		source, err = r.readJSON(content)
	}
	if err == nil && len(r.machine.GPUs) > events.MaxCards {
		err = fmt.Errorf("it has %d cards, and the limit is %d", len(r.machine.GPUs), events.MaxCards)
	}
	if len(r.machine.GPUs) > before || r.machine.Source == "" {
		r.machine.Source = strings.TrimPrefix(r.machine.Source+" and "+source, " and ")
	}
	return err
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
		case slices.ContainsFunc(slices.Collect(maps.Keys(object)), func(key string) bool { return strings.HasPrefix(key, "card") }):
			source = "rocm-smi"
			r.readROCm(object)
		}
	}
	if source == "" {
		return "", errors.New("it is not a report of nvidia-smi -q, amd-smi, rocm-smi or system_profiler")
	}
	return source, nil
}
