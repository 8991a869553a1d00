package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections"
)

func (a *app) policy() *cobra.Command {
	return family("policy", "Set and show the rules for what may come in", a.policySet(), a.policyShow(), a.policyRemove())
}

// readPolicy takes the name of a built-in policy, or else a file.
func readPolicy(arg string) (*rules.Policy, error) {
	if p := rules.Builtin(arg); p != nil {
		return p, nil
	}
	if _, err := os.Stat(arg); err != nil {
		return nil, fault.Refused.Errorf("%s is neither a built-in policy nor a file", arg).
			Hintf("check the path; the built-in policies are: %s", strings.Join(rules.BuiltinNames(), ", "))
	}
	file, err := readFile(arg, events.MaxPolicy)
	if err != nil {
		return nil, err
	}
	source, _ := file.Bytes(events.MaxPolicy)
	p, err := rules.Load(source)
	if err != nil {
		return nil, fault.Refused.Errorf("%s: %s", arg, strings.ReplaceAll(err.Error(), "\n", "\n"+arg+": ")).
			Hintf("correct the policy; docs/policies.md describes the format")
	}
	return p, nil
}

const policyHelp = "apply this policy, a built-in `NAME` or a FILE (default: the archive's, or without one the built-in ones that govern the table)"

// policiesFor returns what --policy stands for. It opens the archive only if it takes the policies from there.
func (a *app) policiesFor(ctx context.Context, flag string) (admission.Policies, error) {
	if flag != "" {
		p, err := readPolicy(flag)
		return admission.Policies{All: []*rules.Policy{p}, Outright: true}, err
	}
	if a.location() == "" {
		return admission.Policies{All: rules.Builtins()}, nil
	}
	c, err := a.open(ctx, a.hasSigner())
	if err != nil {
		return admission.Policies{}, err
	}
	return c.InForce(ctx)
}

func (a *app) policySet() *cobra.Command {
	var dryRun bool
	command := a.command("set NAME|FILE", "Put a policy in force, in place of any of the same name (admins)",
		"fpm policy set ./my-model.yaml --dry-run\nfpm policy set "+rules.BuiltinNames()[0], func(ctx context.Context, args []string) error {
			p, err := readPolicy(args[0])
			if err != nil {
				return err
			}
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			if dryRun {
				return a.tryPolicy(ctx, c, p)
			}
			receipt, err := c.SetPolicy(ctx, p)
			return a.printPolicyChange(receipt, err, events.PolicyRef{Name: p.Name, SHA256: p.SHA256}, "is in force, as version "+p.SHA256.Short())
		})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list the live submissions that it would refuse, and change nothing")
	return command
}

func (a *app) printPolicyChange(receipt client.Receipt, err error, p events.PolicyRef, change string) error {
	return a.printAct(receipt, err, map[string]any{"name": p.Name, "sha256": p.SHA256}, "policy "+p.Name+" "+change)
}

func (a *app) tryPolicy(ctx context.Context, c *client.Client, p *rules.Policy) error {
	refused, err := c.TryPolicy(ctx, p, a.progress("checking submissions"))
	if err != nil {
		return err
	}
	a.out.result(map[string]any{"name": p.Name, "sha256": p.SHA256, "refused": refused}, func() {
		for _, casualty := range refused {
			a.out.line("submission %s (table %s, %s)", casualty.ID, casualty.SHA256, casualty.Status)
			for _, finding := range casualty.Findings {
				a.out.line("  %s: %s", finding.Severity, finding.String())
			}
		}
		a.out.line("policy %s would refuse %s; nothing was changed", p.Name, count(len(refused), "live submission"))
	})
	return nil
}

func (a *app) policyRemove() *cobra.Command {
	return a.command("remove NAME", "Take a policy out of force (admins)", "fpm policy remove my-model",
		a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			name := strings.ToLower(args[0])
			receipt, err := c.RemovePolicy(ctx, name)
			return a.printPolicyChange(receipt, err, events.PolicyRef{Name: name}, "is no longer in force")
		}))
}

type policyView struct {
	Name    string        `json:"name"`
	SHA256  digest.Digest `json:"sha256"`
	InForce bool          `json:"in_force"`
	Index   int64         `json:"index,omitzero"` // of the event that set it
	Source  string        `json:"source"`
}

func viewPolicy(p projections.Policy) policyView {
	text, _ := document.Text(p.Source)
	return policyView{p.Name, p.SHA256, p.Index > 0, p.Index, string(text)}
}

func (a *app) policyShow() *cobra.Command {
	var at moment
	var builtin bool
	command := a.command("show [NAME]", "List the policies in force, or print one",
		"fpm policy show\nfpm policy show "+rules.BuiltinNames()[0]+" --builtin > my-model.yaml", func(ctx context.Context, args []string) error {
			var list []projections.Policy
			if builtin = builtin || a.location() == ""; !builtin {
				c, err := a.open(ctx, reading)
				if err == nil {
					list, err = c.PoliciesAt(ctx, at.Moment)
				}
				if err != nil {
					return err
				}
			}
			if builtin || len(args) > 0 {
				for _, p := range rules.Builtins() {
					list = append(list, projections.Policy{Policy: ledger.Policy{PolicyRef: events.PolicyRef{Name: p.Name, SHA256: p.SHA256}}, Source: p.Source})
				}
			}
			if len(args) > 0 {
				return a.printPolicy(list, args[0])
			}
			if len(list) == 0 {
				a.say(`the archive has no policy, so only the rules for every table apply; see "fpm policy set --help"`)
			}
			return listing(a.out, a.printPolicyLine, func(item func(policyView) error) (err error) {
				for _, p := range list {
					err = cmp.Or(err, item(viewPolicy(p)))
				}
				return err
			})
		})
	command.Flags().Var(&at, "at", atHelp)
	command.Flags().BoolVar(&builtin, "builtin", false, "show the policies that ship with fpm, not the archive's")
	return command
}

func (a *app) printPolicyLine(p policyView) {
	if p.InForce {
		a.out.line("%s  version %s  in force since event %d", p.Name, p.SHA256.Short(), p.Index)
	} else {
		a.out.line("%s  version %s  built in", p.Name, p.SHA256.Short())
	}
}

func (a *app) printPolicy(list []projections.Policy, name string) error {
	for _, p := range list {
		if view := viewPolicy(p); strings.EqualFold(p.Name, name) {
			if !view.InForce {
				a.say("this is the built-in policy, not one from an archive")
			}
			a.out.result(view, func() { a.out.document(view.Source) })
			return nil
		}
	}
	return fault.Refused.Errorf("there is no policy %q", name).Hintf(`"fpm policy show" lists them`)
}
