package hardware

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"example.com/fpm/events"
)

// nvidiaCard is one GPU's values by their paths in the XML. The text form is read into the same.
type nvidiaCard map[string]string

func (r *Report) addNVIDIA(c nvidiaCard, driver string) {
	// The module's limits are in a block with the same children, which is never read.
	limit := func(names ...string) (watts *float64) {
		for _, block := range []string{"gpu_power_readings/", "gpu_power_readings/gpu_ceiling_power_limit/", "power_readings/"} {
			for _, name := range names {
				watts = cmp.Or(watts, quantity(c[block+name]))
			}
		}
		return watts
	}
	// An id is the device, then the vendor.
	id := func(path string) *string {
		digits := strings.TrimPrefix(strings.ToLower(c[path]), "0x")
		if len(digits) != 8 || strings.Trim(digits, "0123456789abcdef") != "" {
			return nil
		}
		return pair(digits[4:], digits[:4])
	}
	version, _, _ := strings.Cut(driver, " ")
	card := events.Card{
		Name: text(c["product_name"]), PCIID: id("pci/pci_device_id"), SubsystemID: id("pci/pci_sub_system_id"), Driver: text(version),
		VBIOS: text(c["vbios_version"]), MemoryMiB: whole(c["fb_memory_usage/total"]),
		MaxSMClock: whole(c["max_clocks/sm_clock"]), MaxMemClock: whole(c["max_clocks/mem_clock"]),
		PowerLimit: limit("current_power_limit", "power_limit"), DefaultPowerLimit: limit("default_power_limit"),
	}
	if strings.HasPrefix(c["utilization/gpu_util"], "0 ") {
		card.IdleSMClock, card.IdleMemClock = whole(c["clocks/sm_clock"]), whole(c["clocks/mem_clock"])
	}
	r.add(card, c["uuid"], c["serial"])
}

func (r *Report) readNVIDIAXML(content []byte) error {
	// The text is UTF-8 by now, whatever its declaration says.
	decoder := xml.NewDecoder(bytes.NewReader(content[max(0, bytes.Index(content, []byte("<nvidia_smi_log"))):]))
	var path []string
	var card nvidiaCard
	var driver string
	for {
		token, err := decoder.Token()
		if err != nil || len(path) > 32 {
			return fmt.Errorf("the XML is damaged or cut short: %w", cmp.Or(err, io.ErrUnexpectedEOF))
		}
		switch token := token.(type) {
		case xml.StartElement:
			if path = append(path, token.Name.Local); len(path) == 2 {
				card = nvidiaCard{}
			}
		case xml.CharData:
			if value := strings.TrimSpace(string(token)); value != "" && len(path) > 2 {
				card[strings.Join(path[2:], "/")] = value
			} else if value != "" && path[len(path)-1] == "driver_version" {
				driver = value
			}
		case xml.EndElement:
			if path = path[:len(path)-1]; len(path) == 0 {
				return nil
			} else if len(path) == 1 && token.Name.Local == "gpu" {
				r.addNVIDIA(card, driver)
			}
		}
	}
}

// xmlNames has the labels of the text form that are not just the XML's names with spaces.
var xmlNames = map[string]string{
	"gpu_uuid": "uuid", "serial_number": "serial", "device_id": "pci_device_id", "sub_system_id": "pci_sub_system_id",
	"sm": "sm_clock", "memory": "mem_clock", "gpu": "gpu_util",
}

func (r *Report) readNVIDIAText(content []byte) error {
	type heading struct {
		indent int
		name   string
	}
	var cards []nvidiaCard
	var above []heading
	var driver string
	for line := range strings.Lines(string(content)) {
		label, value, _ := strings.Cut(line, " : ")
		indent, name := len(line)-len(strings.TrimLeftFunc(line, unicode.IsSpace)), strings.ToLower(strings.Join(strings.Fields(label), "_"))
		switch {
		case name == "":
		case indent == 0 && strings.HasPrefix(line, "GPU "):
			cards, above = append(cards, nvidiaCard{}), nil
		case indent == 0 && name == "driver_version":
			driver = strings.TrimSpace(value)
		case indent > 0 && len(cards) > 0:
			above = append(slices.DeleteFunc(above, func(h heading) bool { return h.indent >= indent }), heading{indent, cmp.Or(xmlNames[name], name)})
			var path []string
			for _, h := range above[:min(len(above), 4)] {
				path = append(path, h.name)
			}
			cards[len(cards)-1][strings.Join(path, "/")] = strings.TrimSpace(value)
		}
	}
	for _, card := range cards {
		if _, named := card["product_name"]; !named {
			return errors.New("a GPU has no Product Name line, so the report is partial or has lost its indentation")
		}
		r.addNVIDIA(card, driver)
	}
	if len(cards) == 0 {
		return errors.New("it has no GPU section")
	}
	return nil
}
