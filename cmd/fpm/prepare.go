package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/store/blob"
)

type prepareCmd struct {
	*app
	evidence []string
	claims   []string
	policy   string
}

func (a *app) prepareCommand() *cobra.Command {
	cmd := &prepareCmd{app: a}
	command := a.command(help{
		use:   "prepare DIR",
		short: "Build the dataset's sidecar from a collector's output and its evidence, in place",
		example: "fpm prepare ./out --evidence provenance=provenance.json --evidence source_license=LICENSE " +
			"--claim admission=serving",
	}, cmd.run)
	flags := command.Flags()
	flags.StringArrayVar(&cmd.evidence, "evidence", nil, "a supporting file, as `ROLE=FILE`; repeat the flag for several")
	flags.StringArrayVar(&cmd.claims, "claim", nil,
		"a field of the sidecar that only you can state, as `FIELD=VALUE`; repeat the flag for several")
	flags.StringVar(&cmd.policy, "policy", "", policyHelp)
	return command
}

func (cmd *prepareCmd) run(ctx context.Context, args []string) error {
	evidence, err := readEvidence(cmd.evidence)
	if err != nil {
		return err
	}
	claims, err := parseClaims(cmd.claims)
	if err != nil {
		return err
	}
	path, err := dataset.FindTable(args[0])
	if err != nil {
		return err
	}
	policies, err := cmd.policiesFor(ctx, cmd.policy)
	if err != nil {
		return err
	}
	report, err := dataset.Prepare(path, dataset.Preparation{Evidence: evidence, Claims: claims, Policies: policies})
	if err != nil {
		return err
	}
	v := &verdict{}
	v.add(path, report)
	return cmd.reportVerdict(v, "is ready to submit")
}

func readEvidence(pairs []string) ([]blob.File, error) {
	var files []blob.File
	for _, pair := range pairs {
		role, path, err := splitPair("--evidence", "ROLE=FILE", pair)
		if err != nil {
			return nil, err
		}
		content, err := blob.FromFile(path)
		if err != nil {
			return nil, fault.Refused.Errorf("--evidence %s: %v", role, err).Hintf("check the path")
		}
		files = append(files, blob.File{Blob: content, Name: path, Role: strings.ToLower(role)})
	}
	return files, nil
}

func parseClaims(pairs []string) (document.Object, error) {
	claims := document.Object{}
	for _, pair := range pairs {
		field, text, err := splitPair("--claim", "FIELD=VALUE", pair)
		if err != nil {
			return nil, err
		}
		claims[field] = claimedValue(text)
	}
	return claims, nil
}

func splitPair(flag, form, pair string) (name, value string, _ error) {
	name, value, _ = strings.Cut(pair, "=")
	name = strings.TrimSpace(name)
	if name == "" || value == "" {
		return "", "", fault.Usage.Errorf("%s %s is not of the form %s", flag, pair, form)
	}
	return name, value, nil
}

// claimedValue reads JSON, with true and false in any letter case, and takes all else as text.
func claimedValue(text string) any {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true":
		return true
	case "false":
		return false
	}
	// The parser takes only objects, so the text is read as the one field of an object.
	wrapped, err := document.ParseObject([]byte(`{"":` + text + "}"))
	if err != nil || len(wrapped) != 1 {
		return text
	}
	return wrapped[""]
}
