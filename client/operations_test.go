package client_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// use has a client do something that needs one operation. It returns what the client has checked of the reply, which
// must come out the same whatever the server says, or else fail. It returns nil where the reply is the server's word.
type use func() (checked any, _ error)

// operations has an entry for each operation of package wire. It prepares an archive, and returns the operation's use.
var operations = map[string]func(f *fixture) use{
	string(wire.Hello): func(f *fixture) use {
		return f.onNewClient(func(c *client.Client) any { return []any{c.ID, c.Checkpoint().Root} })
	},
	string(wire.Consistency): func(f *fixture) use {
		reader, writer := f.as("reader"), f.as("reviewer-1")
		return func() (any, error) {
			must(writer.Lifecycle.Withdraw(f.ctx, []*catalog.Submission{f.unknownTable()}, events.Withdraw{Ban: events.BanBytes, Reason: "synthetic"}))
			head, err := reader.Refresh(f.ctx)
			return head.Root == writer.Checkpoint().Root, err
		}
	},
	string(wire.Append): func(f *fixture) use {
		return func() (any, error) {
			table := f.unknownTable()
			receipt, err := f.withdraw(events.BanBytes, table)
			if err != nil {
				return nil, err
			}
			logged := must(f.as("reviewer-1").Proven.EventAt(f.ctx, receipt.Index))
			return []any{logged.ID == receipt.Event, logged.Subjects[0] == table.Subject(), receipt.Lacks}, nil
		}
	},
	string(wire.Prove): func(f *fixture) use {
		return func() (any, error) { return f.as("admin").Proven.EventAt(f.ctx, 3) }
	},
	string(wire.Entries): func(f *fixture) use {
		return func() (any, error) {
			var log []merkle.Logged
			err := f.as("admin").Proven.Log(f.ctx, func(logged merkle.Logged) error {
				log = append(log, logged)
				return nil
			})
			return log, err
		}
	},
	string(wire.Cosigned): func(f *fixture) use {
		return func() (any, error) {
			admin := f.as("admin")
			return merkle.WithoutCosignatures(admin.Cosigned(f.ctx, admin.Checkpoint()).Note), nil
		}
	},
	string(wire.Vouch): func(f *fixture) use {
		table := f.reviewed()
		return func() (any, error) {
			_, checked, err := f.as("admin").Prove(f.ctx, refOf(table))
			if err != nil {
				return nil, err
			}
			return checked.StatusNote.Standing, nil
		}
	},
	string(wire.TrustedRoot): func(f *fixture) use {
		f.forgeKeylessEvent()
		return f.onNewClient(func(c *client.Client) any {
			return fault.Is(failure(c.Proven.EventAt(f.ctx, 1)), fault.Integrity)
		})
	},
	string(wire.FindEvents): func(f *fixture) use {
		table := f.submit()
		return func() (any, error) { return f.as("admin").Proven.Event(f.ctx, idOf(table)) }
	},
	string(wire.Find): func(f *fixture) use {
		table := f.reviewed()
		return func() (any, error) {
			reviewer := f.as("reviewer-1")
			if err := reviewer.Proven.History(f.ctx, refOf(table), func(merkle.Logged) error { return nil }); err != nil {
				return nil, err
			}
			target, err := reviewer.Lifecycle.Target(f.ctx, refOf(table), catalog.ToChange)
			if err != nil {
				return nil, err
			}
			return []any{target.Subject(), target.SHA256, target.Submitter}, nil
		}
	},
	string(wire.List): func(f *fixture) use {
		f.reviewed()
		return func() (any, error) {
			for view, err := range f.as("admin").Catalog.List(f.ctx, catalog.Query{}) {
				if err != nil {
					return nil, err
				}
				_ = view.Standing() + view.Configuration() + view.Caveat()
			}
			return nil, nil
		}
	},
	string(wire.Sources): func(f *fixture) use {
		f.reviewed()
		return func() (any, error) {
			hashed := true
			err := f.as("admin").Catalog.Sources(f.ctx, catalog.Moment{}, func(source client.Source) error {
				hashed = !source.Reviewed || source.Redacted || digest.Of(source.RecordBytes) == source.Record
				return nil
			})
			return hashed, err
		}
	},
	string(wire.Overview): func(f *fixture) use {
		f.submit()
		return func() (any, error) { return word(f.as("admin").Catalog.Overview(f.ctx, client.OverviewRequest{})) }
	},
	string(wire.Endings): func(f *fixture) use {
		must(f.withdraw(events.BanBytes, f.submit()))
		return func() (any, error) { return word(f.as("admin").Catalog.Endings(f.ctx)) }
	},
	string(wire.Members): func(f *fixture) use {
		return func() (any, error) { return word(f.as("admin").Catalog.Members(f.ctx)) }
	},
	string(wire.Governance): func(f *fixture) use {
		f.needTwoAdmins()
		must(f.enrol("new", events.Lab))
		return func() (any, error) {
			governance, err := f.as("admin").Catalog.Governance(f.ctx)
			if err != nil {
				return nil, err
			}
			_ = governance.Archive.LogKey()
			for _, motion := range governance.Motions {
				_ = motion.Votes[0]
			}
			return nil, nil
		}
	},
	string(wire.Policies): func(f *fixture) use {
		must(f.setPolicy(1))
		return func() (any, error) {
			list, err := f.as("admin").Catalog.PoliciesAt(f.ctx, catalog.Moment{})
			return len(list) == 0 || digest.Of(list[0].Source) == list[0].SHA256, err
		}
	},
	string(wire.Specs): func(f *fixture) use {
		must(f.as("admin").Admin.AddSpec(f.ctx, *hardware.Registry(nil).Named("h100_sxm")))
		return func() (any, error) { return word(f.as("admin").Catalog.CardsByModel(f.ctx, "")) }
	},
	string(wire.Systems): func(f *fixture) use {
		report := must(hardware.Parse(must(os.ReadFile("../examples/h100/nvidia-smi-idle.xml"))))
		attest := func() (any, error) {
			attested, _, err := f.as("lab-a").Attest(f.ctx, report, "synthetic")
			return []any{attested.ID, attested.System, attested.Member, len(attested.GPUs)}, err
		}
		must(attest())
		return attest
	},
	string(wire.SizeAt): func(f *fixture) use {
		return func() (any, error) { return f.as("admin").Catalog.SizeAt(f.ctx, catalog.Moment{}) }
	},
	string(wire.DryRun): func(f *fixture) use {
		event := admission.Check(synthetic.Table{}.Files()).Event()
		return func() (any, error) { return nil, f.as("lab-a").Catalog.DryRun(f.ctx, event) }
	},
	string(wire.Sharers): func(f *fixture) use {
		f.submit()
		files := synthetic.Table{Seed: f.seed}.Files()
		return func() (any, error) {
			request := inspect.Request{Draft: &inspect.Draft{Report: admission.Check(files)}}
			return word(inspect.Run(f.ctx, f.as("lab-a").ForInspection(), request))
		}
	},
	string(wire.Copies): func(f *fixture) use {
		table := f.submit()
		must(fpmtest.Submit(f.ctx, f.as("lab-b"), synthetic.Table{Seed: f.seed}.Files()))
		w := &client.Withdrawal{Withdraw: events.Withdraw{Ban: events.BanMeasurements}}
		w.Targets.Numbers = []ledger.Number{table.Number}
		return func() (any, error) { return word(f.as("reviewer-1").Lifecycle.CopiesLeft(f.ctx, w)) }
	},
	string(wire.Read): func(f *fixture) use {
		table := f.submit()
		file := must(f.as("admin").Proven.Event(f.ctx, idOf(table))).MainFile()
		return func() (any, error) {
			content, err := f.as("admin").Proven.File(f.ctx, file)
			if err != nil {
				return nil, err
			}
			return content.Bytes(content.Size)
		}
	},
	string(wire.BeginUpload): (*fixture).upload,
	string(wire.UploadPiece): (*fixture).upload,
	string(wire.Erase):       (*fixture).redact,
	string(wire.Redacted):    (*fixture).redact,
	string(wire.Repair): func(f *fixture) use {
		return func() (any, error) { return word(f.as("admin").Operator.Repair(f.ctx, false)) }
	},
	string(wire.Rebuild): func(f *fixture) use {
		return func() (any, error) { return f.as("admin").Operator.Rebuild(f.ctx) }
	},
	string(wire.NextLogKey): func(f *fixture) use {
		return func() (any, error) {
			before := f.as("admin").NoteKey()
			_, err := f.as("admin").Admin.RotateLogKey(f.ctx)
			return f.clients["admin"].NoteKey() != before, err
		}
	},
	string(wire.Challenge): (*fixture).login,
	string(wire.Login):     (*fixture).login,
	string(wire.Ticket): func(f *fixture) use {
		fpmtest.Answer(f.liar, wire.Ticket, func(wire.None) (*wire.Tickets, error) {
			return &wire.Tickets{Site: "https://:8080", Link: "synthetic", Token: "synthetic"}, nil
		})
		return func() (any, error) { return word(f.as("admin").Operator.Tickets(f.ctx)) }
	},
}

// word drops a result that is the server's word.
func word[T any](_ T, err error) (any, error) { return nil, err }

// unknownTable is a digest that the archive has never seen.
func (f *fixture) unknownTable() *catalog.Submission {
	f.seed++
	return &catalog.Submission{SHA256: digest.Of(fmt.Append(nil, "synthetic", f.seed))}
}

func (f *fixture) reviewed() *catalog.Submission {
	table := f.submit()
	must(f.approve("reviewer-1", table))
	return table
}

// onNewClient connects a client that has never seen the archive.
func (f *fixture) onNewClient(look func(*client.Client) any) use {
	return func() (any, error) {
		options := f.Options("lab-a")
		options.Home = f.TempDir()
		c, err := client.Dial(f.ctx, f.URL, options)
		if err != nil {
			return nil, err
		}
		checked := look(c)
		return checked, c.Close(f.ctx)
	}
}

// upload imports a table with a file that is too large to travel with its event.
func (f *fixture) upload() use {
	large := blob.File{Blob: blob.FromBytes(bytes.Repeat([]byte("synthetic\n"), wire.MaxInline/10+1)), Name: "leaf/large", Role: events.RoleImported}
	return func() (any, error) {
		f.seed++
		files := synthetic.Table{Seed: f.seed}.Files()
		event := admission.Check(files).Under(admission.Policies{}).Event()
		event.Submit.Import, event.Subjects = &events.Import{Files: 1}, append(event.Subjects, large.Subject())
		receipt, err := f.as("admin").Publish(f.ctx, event, append(files, large))
		return receipt.Event == event.ID, err
	}
}

func (f *fixture) redact() use {
	sidecar := f.submit().Files[1].SHA256
	must(f.as("admin").Admin.Redact(f.ctx, []digest.Digest{sidecar}, "synthetic"))
	return func() (any, error) {
		return word(f.as("admin").Admin.Redact(f.ctx, []digest.Digest{sidecar}, "synthetic"))
	}
}

// login has the liar ask each new client for a login, and take any.
func (f *fixture) login() use {
	var greeted atomic.Bool
	fpmtest.Answer(f.liar, wire.Login, func(wire.LoginRequest) (*wire.None, error) { return &wire.None{}, nil })
	fpmtest.Answer(f.liar, wire.Hello, func(request wire.HelloRequest) (*wire.HelloReply, error) {
		if !greeted.Swap(true) {
			return nil, wire.ErrLogin
		}
		return fpmtest.Ask(f.liar, wire.Hello, request)
	})
	connect := f.onNewClient(func(c *client.Client) any { return c.ID })
	return func() (any, error) {
		greeted.Store(false)
		return connect()
	}
}

// forgeKeylessEvent has the liar show a log whose event 1 claims an identity, and has no certificate for it.
func (f *fixture) forgeKeylessEvent() {
	entries := f.Entries()[:2]
	event := must(f.as("admin").Proven.EventAt(f.ctx, 1)).Event
	signed := base64.StdEncoding.AppendEncode(nil, must(event.Encode()))
	identity := events.Identity{Issuer: "https://issuer.invalid", Subject: "synthetic"}
	event.Signer = events.Signer{Credential: events.Credential{Identity: identity}, Member: "admin", Root: digest.Of([]byte("synthetic"))}
	bundle := bytes.Replace(entries[1].Bundle, signed, base64.StdEncoding.AppendEncode(nil, must(event.Encode())), 1)
	entries[1].Bundle, entries[1].Leaf.Bundle, entries[1].Leaf.Event = bundle, digest.Of(bundle), event.ID
	checkpoint := must(os.ReadFile(filepath.Join(f.ForgeTree(entries), tiles.CheckpointFile)))
	fpmtest.Alter(f.liar, wire.Hello, func(hello *wire.HelloReply) { hello.Checkpoint = checkpoint })
	fpmtest.Answer(f.liar, wire.Prove, func(wire.ProveRequest) (*wire.ProvenEntry, error) {
		return &wire.ProvenEntry{Entry: entries[1], Proof: tlog.RecordProof{entries[0].Leaf.Hash()}}, nil
	})
}

// declaredOperations reads the names of the operations from the source of package wire.
func declaredOperations() (names []string) {
	for _, file := range must(filepath.Glob("../internal/wire/*.go")) {
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), file, nil, 0)), func(node ast.Node) bool {
			spec, isValue := node.(*ast.ValueSpec)
			if !isValue {
				return true
			}
			if generic, is := spec.Type.(*ast.IndexListExpr); is && fmt.Sprint(generic.X) == "Operation" && len(spec.Values) > 0 {
				names = append(names, must(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)))
			}
			return false
		})
	}
	return names
}

func TestEveryOperationIsTriedWithALiar(t *testing.T) {
	declared := declaredOperations()
	for _, name := range declared {
		if operations[name] == nil {
			t.Errorf("the operation %q needs an entry in operations", name)
		}
	}
	if len(declared) < len(operations) {
		t.Errorf("only %d of the %d operations were found in the source", len(declared), len(operations))
	}
}

// Whatever is wrong with a reply, the client fails with a proper error or gives what it would have given anyway.
func TestADamagedReplyNeverMisleads(t *testing.T) {
	for name, prepare := range operations {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			use := prepare(f)
			var honest atomic.Pointer[[]byte]
			f.liar.Garble(name, func(reply []byte) []byte {
				honest.CompareAndSwap(nil, &reply)
				return reply
			})
			want, err := use()
			if err != nil || honest.Load() == nil {
				t.Fatalf("with honest replies, the use failed or did not need the operation: %v", err)
			}
			for damage := range damaged(*honest.Load()) {
				f.liar.Garble(name, spoiler(damage))
				got, err := use()
				if sorted, is := errors.AsType[*fault.Error](err); is && (sorted.Kind < fault.Refused || sorted.Kind > fault.Integrity) {
					t.Errorf("%s: the failure would exit with %d", damage, sorted.Kind)
				}
				if err == nil && !reflect.DeepEqual(got, want) {
					t.Errorf("%s: the client gave %.200v, want %.200v or an error", damage, got, want)
				}
			}
		})
	}
}

// spoiler damages each reply in one way, until the client would only be waiting to try again.
func spoiler(damage string) func([]byte) []byte {
	const spoilt = 2
	var replies atomic.Int64
	return func(honest []byte) []byte {
		if replies.Add(1) > spoilt {
			return honest
		}
		for name, reply := range damaged(honest) {
			if name == damage {
				return reply
			}
		}
		return honest
	}
}
