package rules

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// BuiltinNames lists the policies that ship with fpm.
func BuiltinNames() (names []string) {
	entries, _ := fs.ReadDir(builtin, "builtin")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Builtins returns the policies that ship with fpm, by name.
func Builtins() (all []*Policy) {
	for _, name := range BuiltinNames() {
		all = append(all, Builtin(name))
	}
	return all
}

// Builtin returns nil if no policy of that name ships with fpm. A test loads each of them.
func Builtin(name string) *Policy {
	source, err := builtin.ReadFile("builtin/" + strings.ToLower(name) + ".yaml")
	if err != nil {
		return nil
	}
	p, _ := Parse(source)
	return p
}
