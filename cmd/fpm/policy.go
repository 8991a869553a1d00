package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
)

func (a *app) policyCommand() *cobra.Command {
	return family("policy", "Set and show the rules for what may come in",
		a.policySetCommand(), a.policyShowCommand(), a.policyRemoveCommand())
}

// readPolicy takes the name of a built-in policy, or else a file.
func readPolicy(arg string) (*rules.Policy, error) {
	if p := rules.Builtin(arg); p != nil {
		return p, nil
	}
	if !exists(arg) {
		return nil, fault.Refused.Errorf("%s is neither a built-in policy nor a file", arg).
			Hintf("check the path; the built-in policies are: %s", strings.Join(rules.BuiltinNames(), ", "))
	}
	source, err := readBytes(arg, events.MaxPolicy)
	if err != nil {
		return nil, err
	}
	p, err := rules.Load(source)
	if err != nil {
		prefix := arg + ": " // of each line, since each is a mistake of its own
		return nil, fault.Refused.Errorf("%s%s", prefix, strings.ReplaceAll(err.Error(), "\n", "\n"+prefix)).
			Hintf("correct the policy; docs/policies.md describes the format")
	}
	return p, nil
}

const policyHelp = "apply this policy, a built-in `NAME` or a FILE " +
	"(default: the archive's, or without one the built-in ones that govern the table)"

// policiesFor returns what --policy stands for. It opens the archive only if it takes the policies from there.
func (a *app) policiesFor(ctx context.Context, flag string) (admission.Policies, error) {
	if flag != "" {
		p, err := readPolicy(flag)
		if err != nil {
			return admission.Policies{}, err
		}
		return admission.Policies{All: []*rules.Policy{p}, Outright: true}, nil
	}
	if a.location() == "" {
		return admission.Policies{All: rules.Builtins()}, nil
	}
	p := toRead
	if a.hasSigner() {
		p = toSign // the verdict depends on who would submit
	}
	c, err := a.open(ctx, p)
	if err != nil {
		return admission.Policies{}, err
	}
	return c.Catalog.InForce(ctx)
}

type policySetCmd struct {
	*app
	dryRun bool
}

func (a *app) policySetCommand() *cobra.Command {
	cmd := &policySetCmd{app: a}
	command := a.command(help{
		use:     "set NAME|FILE",
		short:   "Put a policy in force, in place of any of the same name (admins)",
		example: "fpm policy set ./my-model.yaml --dry-run\nfpm policy set " + rules.BuiltinNames()[0],
	}, cmd.run)
	command.Flags().BoolVar(&cmd.dryRun, "dry-run", false,
		"list the live submissions that it would refuse, and change nothing")
	return command
}

func (cmd *policySetCmd) run(ctx context.Context, args []string) error {
	p, err := readPolicy(args[0])
	if err != nil {
		return err
	}
	c, err := cmd.open(ctx, toSignUnless(cmd.dryRun))
	if err != nil {
		return err
	}
	if cmd.dryRun {
		return cmd.try(ctx, c, p)
	}
	receipt, err := c.Admin.SetPolicy(ctx, p)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("policy %s is in force, as version %s", p.Name, p.SHA256.Short())
	cmd.printAct(receipt, map[string]any{"name": p.Name, "sha256": p.SHA256}, done)
	return nil
}

func (cmd *policySetCmd) try(ctx context.Context, c *client.Client, p *rules.Policy) error {
	refused, err := c.Catalog.TryPolicy(ctx, p, cmd.progress("checking submissions"))
	if err != nil {
		return err
	}
	cmd.out.result(map[string]any{"name": p.Name, "sha256": p.SHA256, "refused": refused}, func() {
		for _, s := range refused {
			cmd.out.line("submission %s (table %s, %s)", s.ID, s.SHA256, s.Status)
			cmd.printFindings("  ", s.Findings)
		}
		cmd.out.line("policy %s would refuse %s; nothing was changed", p.Name, count(len(refused), "live submission"))
	})
	return nil
}

func (a *app) policyRemoveCommand() *cobra.Command {
	return a.command(help{
		use:     "remove NAME",
		short:   "Take a policy out of force (admins)",
		example: "fpm policy remove my-model",
	}, a.with(toSign, a.removePolicy))
}

func (a *app) removePolicy(ctx context.Context, c *client.Client, args []string) error {
	name := strings.ToLower(args[0])
	receipt, err := c.Admin.RemovePolicy(ctx, name)
	if err != nil {
		return err
	}
	a.printAct(receipt, map[string]any{"name": name, "sha256": digest.Digest{}}, "policy "+name+" is no longer in force")
	return nil
}

type policyView struct {
	Name    string        `json:"name"`
	SHA256  digest.Digest `json:"sha256"`
	InForce bool          `json:"in_force"`
	Index   int64         `json:"index,omitzero"` // of the event that set it
	Source  string        `json:"source"`
}

func viewPolicy(name string, version digest.Digest, index int64, source []byte) policyView {
	text, _ := document.Text(source) // a policy that has been loaded is text
	return policyView{Name: name, SHA256: version, InForce: index > 0, Index: index, Source: string(text)}
}

type policyShowCmd struct {
	*app
	at      moment
	builtin bool
}

func (a *app) policyShowCommand() *cobra.Command {
	cmd := &policyShowCmd{app: a}
	command := a.command(help{
		use:     "show [NAME]",
		short:   "List the policies in force, or print one",
		example: "fpm policy show\nfpm policy show " + rules.BuiltinNames()[0] + " --builtin > my-model.yaml",
	}, cmd.run)
	flags := command.Flags()
	flags.Var(&cmd.at, "at", atHelp)
	flags.BoolVar(&cmd.builtin, "builtin", false, "show the policies that ship with fpm, not the archive's")
	return command
}

func (cmd *policyShowCmd) run(ctx context.Context, args []string) error {
	policies, err := cmd.policies(ctx)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		return cmd.printNamed(args[0], append(policies, builtinPolicies()...))
	}
	if len(policies) == 0 {
		cmd.say(`the archive has no policy, so only the rules for every table apply; see "fpm policy set --help"`)
	}
	return listing(cmd.out, cmd.printLine, itemsOf(policies))
}

func (cmd *policyShowCmd) policies(ctx context.Context) ([]policyView, error) {
	if cmd.builtin || cmd.location() == "" {
		return builtinPolicies(), nil
	}
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return nil, err
	}
	inForce, err := c.Catalog.PoliciesAt(ctx, cmd.at.Moment)
	if err != nil {
		return nil, err
	}
	var views []policyView
	for _, p := range inForce {
		views = append(views, viewPolicy(p.Name, p.SHA256, p.Index, p.Source))
	}
	return views, nil
}

func builtinPolicies() []policyView {
	var views []policyView
	for _, p := range rules.Builtins() {
		views = append(views, viewPolicy(p.Name, p.SHA256, 0, p.Source))
	}
	return views
}

func (cmd *policyShowCmd) printLine(p policyView) {
	if p.InForce {
		cmd.out.line("%s  version %s  in force since event %d", p.Name, p.SHA256.Short(), p.Index)
	} else {
		cmd.out.line("%s  version %s  built in", p.Name, p.SHA256.Short())
	}
}

// printNamed prints the first of the policies that has the name.
func (cmd *policyShowCmd) printNamed(name string, policies []policyView) error {
	i := slices.IndexFunc(policies, func(p policyView) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return fault.Refused.Errorf("there is no policy %q", name).Hintf(`"fpm policy show" lists them`)
	}
	p := policies[i]
	if !p.InForce {
		cmd.say("this is the built-in policy, not one from an archive")
	}
	cmd.out.result(p, func() { cmd.out.document(p.Source) })
	return nil
}
