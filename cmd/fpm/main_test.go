package main

import (
	"bytes"
	"errors"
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

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// binary is the real command, built once.
var binary string

func TestMain(m *testing.M) {
	dir := synthetic.Must(os.MkdirTemp("", "fpm-test-"))
	binary = filepath.Join(dir, "fpm")
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(output)))
	}
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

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
	for _, mode := range []string{"folder", "server"} {
		t.Run(mode, func(t *testing.T) {
			commands := map[string]func(*testscript.TestScript, bool, []string){
				"start": func(ts *testscript.TestScript, _ bool, args []string) { start(ts, mode, args) },
				"table": writeTable,
				"keep":  func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], jsonAt(ts, args[1])) },
				"json": func(ts *testscript.TestScript, _ bool, args []string) {
					for _, arg := range args {
						if path, want, _ := strings.Cut(arg, "="); jsonAt(ts, path) != want {
							ts.Fatalf("%s is %q, want %q", path, jsonAt(ts, path), want)
						}
					}
				},
			}
			for code, name := range []string{"fpm", "fpm:1", "fpm:2", "fpm:3", "fpm:4"} {
				commands[name] = func(ts *testscript.TestScript, _ bool, args []string) {
					fpmtest.ShareTokens(ts.MkAbs(ownersHome), ts.MkAbs(ts.Getenv("FPM_HOME")))
					if got := exitCode(ts.Exec(binary, args...)); got != code {
						ts.Fatalf("exit code %d, want %d", got, code)
					}
					if code != 0 && code != 2 && !strings.Contains(ts.ReadFile("stderr"), "fpm: hint: ") {
						ts.Fatalf("the refusal names no next step")
					}
				}
			}
			testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, Setup: func(env *testscript.Env) error {
				env.Setenv("FPM_HOME", filepath.Join(env.WorkDir, "home"))
				env.Setenv("FPM_ARCHIVE", "archive")
				env.Setenv("DEAF", "nats://"+deaf.Listener.Addr().String())
				env.Setenv("EXAMPLES", synthetic.Must(filepath.Abs("../../examples")))
				env.Setenv("H100", synthetic.Must(filepath.Abs("../../examples/h100")))
				return nil
			}})
		})
	}
}

func start(ts *testscript.TestScript, mode string, args []string) {
	run := func(line string) { ts.Check(ts.Exec(binary, strings.Fields(line)...)) }
	run("keygen admin")
	run("init --key admin --name admin --quorum " + append(args, "1")[0])
	if mode == "server" {
		server := serve(ts.MkAbs("archive"))
		ts.Defer(server.stop)
		fpmtest.ShareTokens(ts.MkAbs("home"), ts.MkAbs(ownersHome))
		ts.Setenv("FPM_ARCHIVE", server.url)
	}
	for _, member := range []string{"lab-a --role lab --org a", "lab-b --role lab", "colleague --role reviewer --org a", "r1 --role reviewer", "r2 --role reviewer"} {
		name := strings.Fields(member)[0]
		run("keygen " + name + map[string]string{"r2": " --type p256", "lab-b": " --type p256"}[name])
		run("member add --key admin --pubkey " + name + ".pub " + member)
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
	link.Env = []string{"FPM_HOME=" + home}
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
		switch within := value.(type) {
		case document.Object:
			if value = within[os.Expand(key, ts.Getenv)]; key == "length" {
				value = len(within)
			}
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(within) {
				value = within[i]
			} else if value = nil; key == "length" {
				value = len(within)
			}
		}
	}
	return fmt.Sprint(value)
}

func TestDemo(t *testing.T) {
	demo := exec.Command("../../examples/demo.sh")
	demo.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	if output, err := demo.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("VERIFIED: reviewed")) {
		t.Errorf("%v\n%s", err, output)
	}
}
