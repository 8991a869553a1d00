package hardware

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// readROCm reads the report of rocm-smi.
func (r *Report) readROCm(report document.Object) {
	var numbers []int
	for key := range report {
		if n, err := strconv.Atoi(strings.TrimPrefix(key, "card")); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	driver := rocmValues(report["system"])["driver version"]
	for _, n := range numbers {
		c := rocmValues(report[fmt.Sprint("card", n)])
		r.add(rocmCard(c, driver), c["unique id"], c["serial number"])
	}
}

// rocmValues puts an object's keys in lower case, since that changes between versions.
func rocmValues(object any) map[string]string {
	values := map[string]string{}
	for key := range document.As[document.Object](object) {
		values[strings.ToLower(strings.TrimSuffix(key, ":"))] = document.As[string](object, key)
	}
	return values
}

func rocmCard(c map[string]string, driver string) events.Card {
	// Card Model is the device's id only from 6.1 on, where the other two may be absent.
	device := cmp.Or(hexID(c["device id"]), hexID(c["gpu id"]), hexID(c["card model"]))
	card := events.Card{
		PCIID:       pair(amdVendor, device),
		SubsystemID: pair("", hexID(c["subsystem id"])),
		VBIOS:       text(c["vbios version"]),
		Driver:      text(driver),
		MemoryMiB:   Known(Value(whole(c["vram total memory (b)"])) / bytesPerMiB),
		PowerLimit:  quantity(c["max graphics package power (w)"]),
	}
	if !strings.HasPrefix(c["card series"], "0x") {
		card.Name = text(c["card series"])
	}
	if c["gpu use (%)"] == "0" {
		card.IdleSMClock = whole(c["sclk clock speed"])
		card.IdleMemClock = whole(c["mclk clock speed"])
	}
	for _, setting := range []string{"gpu overdrive", "gpu memory overdrive"} {
		if percent := quantity(c[setting+" value (%)"]); percent != nil {
			card.Overclock = append(card.Overclock, fmt.Sprintf("%s is at %g%%", setting, *percent))
		}
	}
	return card
}

// readAMD reads the whole report of amd-smi, or one entry of the bare list that ROCm 6 prints.
func (r *Report) readAMD(report document.Object) {
	gpus, isWhole := report["gpu_data"].([]any)
	if !isWhole {
		gpus = []any{report}
	}
	for _, gpu := range gpus {
		at := func(keys ...string) string { return withoutUnit(document.Lookup(gpu, keys...)) }
		// An in-kernel driver gives the kernel's whole banner, which names the host that built it.
		driver, _, _ := strings.Cut(at("driver", "version"), "(")
		card := events.Card{
			Name:        text(at("asic", "market_name")),
			PCIID:       pair(cmp.Or(hexID(at("asic", "vendor_id")), amdVendor), hexID(at("asic", "device_id"))),
			SubsystemID: pair(hexID(at("asic", "subvendor_id")), hexID(at("asic", "subsystem_id"))),
			Cores:       whole(at("asic", "num_compute_units")),
			Driver:      text(strings.TrimPrefix(driver, "Linuxversion")),
			VBIOS:       cmp.Or(text(at("vbios", "part_number")), text(at("ifwi", "part_number"))),
			MemoryMiB:   whole(at("vram", "size")),
			MemoryType:  text(at("vram", "type")),
			MaxSMClock:  topClock(gpu, "sys"),
			MaxMemClock: topClock(gpu, "mem"),
			PowerLimit:  quantity(at("limit", "max_power")),
		}
		r.add(card, at("asic", "asic_serial"), at("board", "product_serial"))
	}
}

// withoutUnit gives a value of amd-smi as text. Some are written as {"value": 750, "unit": "W"}.
func withoutUnit(value any) string {
	if object, hasUnit := value.(document.Object); hasUnit {
		value = object["value"]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func topClock(gpu any, clock string) *int64 {
	var mhz int64
	for _, level := range document.As[document.Object](gpu, "clock", clock, "frequency_levels") {
		mhz = max(mhz, Value(whole(withoutUnit(level))))
	}
	return Known(mhz)
}
