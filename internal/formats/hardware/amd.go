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

const amdVendor = "1002"

// readROCm takes keys in any letter case, which changes between versions.
func (r *Report) readROCm(report document.Object) {
	lower := func(object any) map[string]string {
		values := map[string]string{}
		for key := range document.As[document.Object](object) {
			values[strings.ToLower(strings.TrimSuffix(key, ":"))] = document.As[string](object, key)
		}
		return values
	}
	var numbers []int
	for key := range report {
		if n, err := strconv.Atoi(strings.TrimPrefix(key, "card")); err == nil {
			numbers = append(numbers, n)
		}
	}
	for _, n := range slices.Sorted(slices.Values(numbers)) {
		c := lower(report[fmt.Sprint("card", n)])
		card := events.Card{
			// Card Model is the device's id only from 6.1 on, where the other two may be absent.
			PCIID: pair(amdVendor, cmp.Or(hexID(c["device id"]), hexID(c["gpu id"]), hexID(c["card model"]))), SubsystemID: pair("", hexID(c["subsystem id"])),
			VBIOS: text(c["vbios version"]), Driver: text(lower(report["system"])["driver version"]),
			MemoryMiB: Known(Value(whole(c["vram total memory (b)"])) >> 20), PowerLimit: quantity(c["max graphics package power (w)"]),
		}
		if !strings.HasPrefix(c["card series"], "0x") {
			card.Name = text(c["card series"])
		}
		if c["gpu use (%)"] == "0" {
			card.IdleSMClock, card.IdleMemClock = whole(c["sclk clock speed"]), whole(c["mclk clock speed"])
		}
		for _, setting := range []string{"gpu overdrive", "gpu memory overdrive"} {
			if percent := quantity(c[setting+" value (%)"]); percent != nil {
				card.Overclock = append(card.Overclock, fmt.Sprintf("%s is at %g%%", setting, *percent))
			}
		}
		r.add(card, c["unique id"], c["serial number"])
	}
}

// readAMD takes the whole report, or one entry of the bare list that ROCm 6 prints.
func (r *Report) readAMD(report document.Object) {
	gpus, isWhole := report["gpu_data"].([]any)
	if !isWhole {
		gpus = []any{report}
	}
	plain := func(value any) string {
		if object, withUnit := value.(document.Object); withUnit {
			value = object["value"]
		}
		if value == nil {
			return ""
		}
		return fmt.Sprint(value)
	}
	for _, gpu := range gpus {
		at := func(keys ...string) string { return plain(document.Lookup(gpu, keys...)) }
		top := func(clock string) (mhz int64) {
			for _, level := range document.As[document.Object](gpu, "clock", clock, "frequency_levels") {
				mhz = max(mhz, Value(whole(plain(level))))
			}
			return mhz
		}
		card := events.Card{
			Name: text(at("asic", "market_name")), PCIID: pair(cmp.Or(hexID(at("asic", "vendor_id")), amdVendor), hexID(at("asic", "device_id"))),
			SubsystemID: pair(hexID(at("asic", "subvendor_id")), hexID(at("asic", "subsystem_id"))), Cores: whole(at("asic", "num_compute_units")),
			VBIOS: cmp.Or(text(at("vbios", "part_number")), text(at("ifwi", "part_number"))), MemoryMiB: whole(at("vram", "size")), MemoryType: text(at("vram", "type")),
			MaxSMClock: Known(top("sys")), MaxMemClock: Known(top("mem")), PowerLimit: quantity(at("limit", "max_power")),
		}
		// An in-kernel driver gives the kernel's whole banner, which names the host that built it.
		driver, _, _ := strings.Cut(at("driver", "version"), "(")
		card.Driver = text(strings.TrimPrefix(driver, "Linuxversion"))
		r.add(card, at("asic", "asic_serial"), at("board", "product_serial"))
	}
}
