package hardware_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// These reports are synthetic: they have the tools' fields, and made-up values.
const (
	nvidiaXML = `<?xml version="1.0" encoding="UTF-16"?><nvidia_smi_log><driver_version>570.1</driver_version>
<gpu><product_name>NVIDIA H200</product_name><uuid>GPU-1234</uuid><vbios_version>N/A</vbios_version>
<pci><pci_device_id>0x233510DE</pci_device_id></pci><fb_memory_usage><total>143771 MiB</total></fb_memory_usage>
<utilization><gpu_util>0 %</gpu_util></utilization><clocks><sm_clock>345 MHz</sm_clock></clocks>
<max_clocks><sm_clock>1980 MHz</sm_clock></max_clocks>
<module_power_readings><current_power_limit>900.00 W</current_power_limit></module_power_readings>
<gpu_power_readings><current_power_limit>600.00 W</current_power_limit></gpu_power_readings></gpu></nvidia_smi_log>`
	nvidiaText = `Driver Version : 570.1
Attached GPUs : 1
GPU 00000000:01:00.0
    Product Name : NVIDIA H200
    GPU UUID : GPU-1234
    VBIOS Version : N/A
    PCI
        Device Id : 0x233510DE
    FB Memory Usage
        Total : 143771 MiB
    Utilization
        GPU : 0 %
    GPU Power Readings
        Current Power Limit : 600.00 W
    Module Power Readings
        Current Power Limit : 900.00 W
    Clocks
        SM : 345 MHz
    Max Clocks
        SM : 1980 MHz
`
	amdCard = `{"asic": {"market_name": "AMD Instinct MI300X", "device_id": "0x74a1", "asic_serial": "0x0", "num_compute_units": 304},
		"driver": {"version": "Linuxversion6.8(builder@synthetic)"}, "limit": {"max_power": {"value": 750, "unit": "W"}},
		"vram": {"size": {"value": 196592}, "type": "HBM3"}, "clock": {"sys": {"frequency_levels": {"0": "500 MHz", "1": "2100 MHz"}}}}`
	rocm = `{"system": {"Driver version": "6.8"}, "card10": {"Card Series": "0x74a1", "Card Model": "0x74a1"},
		"card2": {"Card series": "Radeon RX 7900 XTX", "GPU ID": "0x744c", "VRAM Total Memory (B)": "25753026560",
			"GPU use (%)": "0", "sclk clock speed:": "(500Mhz)", "GPU OverDrive value (%)": "5"}}`
	apple = `{"SPDisplaysDataType": [{"sppci_model": "Apple M4", "sppci_cores": "10"}]}`
)

var archiveID = digest.Of([]byte("synthetic archive"))

func read(t *testing.T, text string, archive digest.Digest) events.Machine {
	t.Helper()
	report, err := hardware.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return report.Machine(nil, archive)
}

func TestEachToolsReport(t *testing.T) {
	h200 := events.Card{
		Name: new("NVIDIA H200"), PCIID: new("10de:2335"), Driver: new("570.1"), MemoryMiB: new(int64(143771)),
		MemoryType: new("HBM3e"), MaxSMClock: new(int64(1980)), IdleSMClock: new(int64(345)), PowerLimit: new(600.0),
	}
	mi300x := events.Card{
		Name: new("AMD Instinct MI300X"), PCIID: new("1002:74a1"), Driver: new("6.8"), MemoryMiB: new(int64(196592)),
		MemoryType: new("HBM3"), MaxSMClock: new(int64(2100)), Cores: new(int64(304)), PowerLimit: new(750.0),
	}
	radeon := events.Card{
		Name: new("Radeon RX 7900 XTX"), PCIID: new("1002:744c"), Driver: new("6.8"), MemoryMiB: new(int64(24560)),
		MemoryType:  hardware.Known(hardware.Registry{}.Named("rx_7900_xtx").MemoryType),
		IdleSMClock: new(int64(500)), Overclock: []string{"gpu overdrive is at 5%"},
	}
	for _, c := range []struct {
		text, source string
		cards        int
		first        events.Card
	}{
		{text: nvidiaXML, source: "nvidia-smi", cards: 1, first: h200},
		{text: nvidiaText, source: "nvidia-smi", cards: 1, first: h200},
		{text: `{"gpu_data": [` + amdCard + `]}`, source: "amd-smi", cards: 1, first: mi300x},
		{text: `[` + amdCard + `,` + amdCard + `]`, source: "amd-smi", cards: 2, first: mi300x},
		{text: rocm, source: "rocm-smi", cards: 2, first: radeon},
		{text: apple, source: "system_profiler", cards: 1, first: events.Card{Name: new("Apple M4"), Cores: new(int64(10))}},
	} {
		machine := read(t, c.text, digest.Digest{})
		if machine.Source != c.source+", saved" || len(machine.GPUs) != c.cards {
			t.Errorf("%.20s: %d cards from %s", c.text, len(machine.GPUs), machine.Source)
			continue
		}
		if differences := document.Differences(document.ObjectOf(machine.GPUs[0]), document.ObjectOf(c.first)); len(differences) > 0 {
			t.Errorf("%.20s: %v", c.text, differences)
		}
	}
}

func TestWhatIsNoReport(t *testing.T) {
	for want, text := range map[string]string{
		"damaged or cut short": nvidiaXML[:len(nvidiaXML)/2],
		"unexpected EOF":       "<nvidia_smi_log>" + strings.Repeat("<a>", 40) + strings.Repeat("</a>", 40) + "</nvidia_smi_log>",
		"no GPU section":       "Attached GPUs : 0\n",
		"lost its indentation": strings.ReplaceAll(nvidiaText, "    ", ""),
		"it is not a report":   `{"tool": "other"}`,
		"the limit is":         `{"gpu_data": [` + strings.Repeat("{},", events.MaxCards) + `{}]}`,
	} {
		if _, err := hardware.Parse([]byte(text)); !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestASystemIsKnownByItsCards(t *testing.T) {
	id := func(text string, archive digest.Digest) string { return hardware.SystemID(read(t, text, archive)) }
	usual := id(nvidiaXML, archiveID)
	if id(nvidiaText, archiveID) != usual {
		t.Error("the two forms of one report name two systems")
	}
	if id(strings.Replace(nvidiaXML, "GPU-1234", "GPU-5678", 1), archiveID) == usual {
		t.Error("another card has the same name")
	}
	if id(nvidiaXML, digest.Of([]byte("another archive"))) == usual {
		t.Error("two archives can match their cards")
	}
	if device := read(t, amdCard, archiveID).GPUs[0].Device; device != nil {
		t.Errorf("a serial number of zero identifies a card: %v", device)
	}
}

func TestProbe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins for the tools are shell scripts")
	}
	prints := func(text string) string { return "printf '%s' '" + text + "'" }
	const fails = "echo no driver; exit 9"
	for name, c := range map[string]struct {
		tools         map[string]string
		source, fault string
	}{
		"no tool":       {source: "no GPU tool"},
		"no card":       {tools: map[string]string{"nvidia-smi": "echo No devices were found; exit 6"}, source: "no GPU tool"},
		"two vendors":   {tools: map[string]string{"nvidia-smi": prints(nvidiaXML), "amd-smi": prints(amdCard)}, source: "nvidia-smi and amd-smi"},
		"an older tool": {tools: map[string]string{"amd-smi": fails, "rocm-smi": prints(rocm)}, source: "rocm-smi"},
		"a failure":     {tools: map[string]string{"nvidia-smi": fails}, fault: "no driver"},
		"other output":  {tools: map[string]string{"amd-smi": prints("{}")}, fault: "it is not a report"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("PATH", dir)
			for tool, script := range c.tools {
				if err := os.WriteFile(filepath.Join(dir, tool), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			report, err := hardware.Probe(t.Context())
			if c.fault != "" {
				if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), c.fault) {
					t.Errorf("got %v, want %q", err, c.fault)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			machine := report.Describe(nil, archiveID, [2][]byte{[]byte("home"), []byte("key")})
			if machine.Source != c.source || machine.Host.OS == nil || machine.Host.ID == nil {
				t.Errorf("got %s", document.Show(machine))
			}
		})
	}
}
