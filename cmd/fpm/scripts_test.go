package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// The scripts run once on a folder and once on a server. They have these commands besides testscript's own:
//
//	fpm[:CODE] ARGS...          run fpm, which must exit with CODE (default 0)
//	start [QUORUM]              make an archive with admin, lab-a, lab-b, colleague (of lab-a's org), r1 and r2
//	table DIR SEED [COLUMN=TEXT|rows=N|redo=FROM-TO|spike=ROW|sidecar.FIELD=TEXT]...   write a synthetic table, and set $DIR to its digest
//	keep VAR PATH               set $VAR from the JSON on standard output
//	json PATH=VALUE...          check the JSON on standard output
func TestScripts(t *testing.T) {
	deaf := httptest.NewUnstartedServer(nil) // hangs up on everyone
	deaf.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.Close() }
	deaf.Start()
	t.Cleanup(deaf.Close)
	examples := synthetic.Must(filepath.Abs("../../examples"))
	setUp := func(env *testscript.Env) error { //nolint:unparam // testscript gives the type
		env.Vars = append(env.Vars, instrumentation...)
		env.Setenv("FPM_HOME", filepath.Join(env.WorkDir, "home"))
		env.Setenv("FPM_ARCHIVE", "archive")
		env.Setenv("DEAF", "nats://"+deaf.Listener.Addr().String())
		env.Setenv("EXAMPLES", examples)
		env.Setenv("H100", filepath.Join(examples, "h100"))
		return nil
	}
	for _, mode := range []string{"folder", "server"} {
		t.Run(mode, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands(mode), Setup: setUp})
		})
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func scriptCommands(mode string) map[string]scriptCommand {
	return map[string]scriptCommand{
		"fpm":   expectExit(0),
		"fpm:1": expectExit(fault.Refused),
		"fpm:2": expectExit(fault.Usage),
		"fpm:3": expectExit(fault.Unavailable),
		"fpm:4": expectExit(fault.Integrity),
		"start": func(ts *testscript.TestScript, _ bool, args []string) { start(ts, mode, args) },
		"table": writeTable,
		"keep":  func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], jsonAt(ts, args[1])) },
		"json":  checkJSON,
	}
}

func expectExit(want fault.Kind) scriptCommand {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		fpmtest.ShareTokens(ts.MkAbs(ownersHome), ts.MkAbs(ts.Getenv("FPM_HOME")))
		if got := exitCode(ts.Exec(binary, args...)); got != int(want) {
			ts.Fatalf("exit code %d, want %d", got, want)
		}
		needsHint := want != 0 && want != fault.Usage
		if needsHint && !strings.Contains(ts.ReadFile("stderr"), "fpm: hint: ") {
			ts.Fatalf("the refusal names no next step")
		}
	}
}

func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		if got := jsonAt(ts, path); got != want {
			ts.Fatalf("%s is %q, want %q", path, got, want)
		}
	}
}

func start(ts *testscript.TestScript, mode string, args []string) {
	run := func(line string) { ts.Check(ts.Exec(binary, strings.Fields(line)...)) }
	quorum := "1"
	if len(args) > 0 {
		quorum = args[0]
	}
	run("keygen admin")
	run("init --key admin --name admin --quorum " + quorum)
	if mode == "server" {
		server := serve(ts.MkAbs("archive"))
		ts.Defer(server.stop)
		fpmtest.ShareTokens(ts.MkAbs("home"), ts.MkAbs(ownersHome))
		ts.Setenv("FPM_ARCHIVE", server.url)
	}
	for _, member := range []struct{ name, flags, keyFlags string }{
		{name: "lab-a", flags: "--role lab --org a"},
		{name: "lab-b", flags: "--role lab", keyFlags: "--type p256"},
		{name: "colleague", flags: "--role reviewer --org a"},
		{name: "r1", flags: "--role reviewer"},
		{name: "r2", flags: "--role reviewer", keyFlags: "--type p256"},
	} {
		run("keygen " + member.name + " " + member.keyFlags)
		run(fmt.Sprintf("member add %s --key admin --pubkey %[1]s.pub %s", member.name, member.flags))
	}
}

// ownersHome keeps the token of a script's server, so that the script can read it with no key from any home.
const ownersHome = ".owner"

// withOwnersToken gives the address of a folder's plain HTTP server the token that lets the folder's owner read.
func withOwnersToken(site, dir string) string {
	if !strings.HasPrefix(site, "http://") {
		return site
	}
	home := synthetic.Must(os.MkdirTemp("", "fpm-link-"))
	defer os.RemoveAll(home)
	link := exec.Command(binary, "link", "--tree", "--archive", dir)
	link.Env = bareEnv("FPM_HOME=" + home)
	return strings.TrimRight(string(synthetic.Must(link.Output())), "/\n")
}

func writeTable(ts *testscript.TestScript, _ bool, args []string) {
	table := synthetic.Table{Seed: synthetic.Must(strconv.ParseUint(args[1], 10, 64)), Columns: document.Object{}, Sidecar: document.Object{}}
	for _, arg := range args[2:] {
		name, value, _ := strings.Cut(arg, "=")
		if field, inSidecar := strings.CutPrefix(name, "sidecar."); inSidecar {
			table.Sidecar[field] = value
			continue
		}
		switch name {
		case "redo": // FROM-TO, rows counted from 1 that are measured again
			var from, to int
			synthetic.Must(fmt.Sscanf(value, "%d-%d", &from, &to))
			table.Columns["latency_ms"] = synthetic.PerRow(func(row int, usual any) any {
				if row+1 >= from && row < to {
					return usual.(float64) * 1.001
				}
				return usual
			})
		case "spike":
			table.Columns["latency_ms"] = synthetic.At(synthetic.Must(strconv.Atoi(value))-1, 1000.0)
		case "rows":
			table.Rows = synthetic.Must(strconv.Atoi(value))
		default:
			table.Columns[name] = value
		}
	}
	files := table.Files()
	synthetic.Write(ts.MkAbs(args[0]), files...)
	ts.Setenv(args[0], files[0].SHA256.String())
}

// jsonAt follows a dotted path of keys and indexes. "length" gives a length.
func jsonAt(ts *testscript.TestScript, path string) string {
	wrapped, err := document.ParseObject([]byte(`{"":` + ts.ReadFile("stdout") + "}"))
	ts.Check(err)
	value := wrapped[""]
	for key := range strings.SplitSeq(path, ".") {
		value = jsonChild(value, os.Expand(key, ts.Getenv))
	}
	return fmt.Sprint(value)
}

// jsonChild is nil for a key that an object or an array lacks. Any other value is its own child.
func jsonChild(value any, key string) any {
	switch within := value.(type) {
	case document.Object:
		if key == "length" {
			return len(within)
		}
		return within[key]
	case []any:
		if key == "length" {
			return len(within)
		}
		if i, err := strconv.Atoi(key); err == nil && i < len(within) {
			return within[i]
		}
		return nil
	default:
		return value
	}
}

func TestDemo(t *testing.T) {
	demo := exec.Command("../../examples/demo.sh")
	demo.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	if output, err := demo.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("VERIFIED: reviewed")) {
		t.Errorf("%v\n%s", err, output)
	}
}
