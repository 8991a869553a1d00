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

// powerBlocks are where versions of the driver put a card's limits. The module's limits are in a block with the same
// children, which is never read.
var powerBlocks = []string{"gpu_power_readings/", "gpu_power_readings/gpu_ceiling_power_limit/", "power_readings/"}

// watts returns the first of some limits that the card has.
func (c nvidiaCard) watts(names ...string) *float64 {
	for _, block := range powerBlocks {
		for _, name := range names {
			if watts := quantity(c[block+name]); watts != nil {
				return watts
			}
		}
	}
	return nil
}

// pciID reads an id that has the device first, then the vendor.
func (c nvidiaCard) pciID(path string) *string {
	digits := strings.TrimPrefix(strings.ToLower(c[path]), "0x")
	if len(digits) != 2*idDigits || strings.Trim(digits, "0123456789abcdef") != "" {
		return nil
	}
	return pair(digits[idDigits:], digits[:idDigits])
}

func (r *Report) addNVIDIA(c nvidiaCard, driver string) {
	version, _, _ := strings.Cut(driver, " ")
	card := events.Card{
		Name:              text(c["product_name"]),
		PCIID:             c.pciID("pci/pci_device_id"),
		SubsystemID:       c.pciID("pci/pci_sub_system_id"),
		Driver:            text(version),
		VBIOS:             text(c["vbios_version"]),
		MemoryMiB:         whole(c["fb_memory_usage/total"]),
		MaxSMClock:        whole(c["max_clocks/sm_clock"]),
		MaxMemClock:       whole(c["max_clocks/mem_clock"]),
		PowerLimit:        c.watts("current_power_limit", "power_limit"),
		DefaultPowerLimit: c.watts("default_power_limit"),
	}
	if strings.HasPrefix(c["utilization/gpu_util"], "0 ") {
		card.IdleSMClock = whole(c["clocks/sm_clock"])
		card.IdleMemClock = whole(c["clocks/mem_clock"])
	}
	r.add(card, c["uuid"], c["serial"])
}

const (
	xmlRoot = "<nvidia_smi_log"
	// cardDepth is that of a <gpu> in the XML.
	cardDepth   = 2
	maxXMLDepth = 32
	// maxHeadings is how many levels of the text form make a value's path.
	maxHeadings = 4
)

func (r *Report) readNVIDIAXML(content []byte) error {
	const damaged = "the XML is damaged or cut short: %w"
	// The text is UTF-8 by now, whatever its declaration says.
	start := max(0, bytes.Index(content, []byte(xmlRoot)))
	decoder := xml.NewDecoder(bytes.NewReader(content[start:]))
	var path []string
	var card nvidiaCard
	var driver string
	for {
		token, err := decoder.Token()
		if err != nil {
			return fmt.Errorf(damaged, err)
		}
		if len(path) > maxXMLDepth {
			return fmt.Errorf(damaged, io.ErrUnexpectedEOF)
		}
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
			if len(path) == cardDepth {
				card = nvidiaCard{}
			}
		case xml.CharData:
			value := strings.TrimSpace(string(token))
			if value == "" {
				continue
			}
			if len(path) > cardDepth {
				card[strings.Join(path[cardDepth:], "/")] = value
			} else if path[len(path)-1] == "driver_version" {
				driver = value
			}
		case xml.EndElement:
			if len(path) == cardDepth && token.Name.Local == "gpu" {
				r.addNVIDIA(card, driver)
			}
			path = path[:len(path)-1]
			if len(path) == 0 {
				return nil
			}
		}
	}
}

// xmlNames has the labels of the text form that are not just the XML's names with spaces.
var xmlNames = map[string]string{
	"gpu_uuid": "uuid", "serial_number": "serial", "device_id": "pci_device_id", "sub_system_id": "pci_sub_system_id",
	"sm": "sm_clock", "memory": "mem_clock", "gpu": "gpu_util",
}

// heading is a label of the text form.
type heading struct {
	indent int
	name   string
}

// outline has a line's label, after those that it is indented under.
type outline []heading

// then returns the outline of the next line.
func (o outline) then(next heading) outline {
	above := slices.DeleteFunc(o, func(h heading) bool { return h.indent >= next.indent })
	return append(above, next)
}

func (o outline) path() string {
	var names []string
	for _, h := range o[:min(len(o), maxHeadings)] {
		names = append(names, h.name)
	}
	return strings.Join(names, "/")
}

func (r *Report) readNVIDIAText(content []byte) error {
	var cards []nvidiaCard
	var at outline
	var driver string
	for line := range strings.Lines(string(content)) {
		label, value, _ := strings.Cut(line, " : ")
		indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		name := strings.ToLower(strings.Join(strings.Fields(label), "_"))
		switch {
		case name == "":
			continue
		case indent == 0 && strings.HasPrefix(line, "GPU "):
			cards = append(cards, nvidiaCard{})
			at = nil
		case indent == 0 && name == "driver_version":
			driver = strings.TrimSpace(value)
		case indent > 0 && len(cards) > 0:
			at = at.then(heading{indent: indent, name: cmp.Or(xmlNames[name], name)})
			cards[len(cards)-1][at.path()] = strings.TrimSpace(value)
		}
	}
	if len(cards) == 0 {
		return errors.New("it has no GPU section")
	}
	for _, card := range cards {
		if _, named := card["product_name"]; !named {
			return errors.New("a GPU has no Product Name line, so the report is partial or has lost its indentation")
		}
		r.addNVIDIA(card, driver)
	}
	return nil
}
