// Package fpm_test holds the packages to the layout that docs/architecture.md shows.
package fpm_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "example.com/fpm/"

// dependencies gives all that each package imports, at any depth. This module's own are named by their folders.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		// The standard library has a folder "internal" too.
		line = strings.ReplaceAll(line, " internal/", " std/internal/")
		names := strings.Fields(strings.ReplaceAll(line, module, ""))
		all[names[0]] = names[1:]
	}
	return all
}

func isUnder(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func TestImportsGoOneWay(t *testing.T) {
	const (
		nats       = "github.com/nats-io"
		natsServer = "github.com/nats-io/nats-server"
		bbolt      = "go.etcd.io/bbolt"
		cel        = "cel.dev"
	)
	forbidden := map[string][]string{
		"events":              {"signing", "policy", "store", "projections", "client", "internal"},
		"signing":             {"policy", "store", "projections", "client"},
		"policy/ledger":       {"signing", "store", "projections", "client", "internal"},
		"policy":              {"client", "internal/server"},
		"store":               {"policy", "projections", "client", "internal/server"},
		"store/merkle":        {nats, bbolt},
		"projections":         {"client", "internal/server", "internal/wire"},
		"projections/catalog": {nats, bbolt, cel},
		"proof":               {nats, bbolt, cel, "client"},
		"client":              {"internal/server", natsServer},
		"internal/analysis":   {"client", "internal/server"},
		"internal/formats":    {"policy/ledger", "projections", "client", "internal/server"},
		"cmd":                 {"internal/fpmtest"},
	}
	all := dependencies(t)
	for folder, others := range forbidden {
		packages := 0
		for name, imported := range all {
			if !isUnder(name, folder) {
				continue
			}
			packages++
			for _, other := range others {
				if i := slices.IndexFunc(imported, func(dependency string) bool { return isUnder(dependency, other) }); i >= 0 {
					t.Errorf("%s depends on %s, and nothing in %s may depend on %s", name, imported[i], folder, other)
				}
			}
		}
		if packages == 0 {
			t.Errorf("there is no package in %s", folder)
		}
	}
}

// Another module cannot name an internal type, so it could not use such a function or field.
func TestTheLibraryShowsNoInternalType(t *testing.T) {
	for _, folder := range []string{"client", "proof", "projections/catalog"} {
		names, err := filepath.Glob(filepath.Join(folder, "*.go"))
		if err != nil || len(names) == 0 {
			t.Fatalf("%s has no files: %v", folder, err)
		}
		for _, name := range names {
			if !strings.HasSuffix(name, "_test.go") {
				checkExports(t, name)
			}
		}
	}
}

func checkExports(t *testing.T, name string) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	isInternal := map[string]bool{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(imported)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		isInternal[local] = strings.HasPrefix(imported, module+"internal/")
	}
	ast.FileExports(file)
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil || isExportedType(node.Recv.List[0].Type) {
				ast.Inspect(node.Type, visit)
			}
			return false
		case *ast.ValueSpec: // a value may come from anywhere, if its type is not stated
			if node.Type != nil {
				ast.Inspect(node.Type, visit)
			}
			return false
		case *ast.SelectorExpr:
			if from, isName := node.X.(*ast.Ident); isName && isInternal[from.Name] {
				t.Errorf("%s: %s.%s is internal", positions.Position(node.Pos()), from.Name, node.Sel.Name)
			}
		}
		return true
	}
	ast.Inspect(file, visit)
}

func isExportedType(receiver ast.Expr) (isExported bool) {
	ast.Inspect(receiver, func(node ast.Node) bool {
		if name, isName := node.(*ast.Ident); isName {
			isExported = isExported || name.IsExported()
		}
		return true
	})
	return isExported
}
