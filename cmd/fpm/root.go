package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const rootHelp = `fpm is a signed archive of LLM inference measurements.
Labs submit, reviewers judge, and auditors verify without trusting the server.

A REF is an event id or a table digest, or its first 8 or more digits.
Exit codes: 0 done, 1 refused or a check failed, 2 usage, 3 unavailable (safe to retry), 4 integrity failure.`

// release is set by "make dist".
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// rootCommand lists every command, in the order of "fpm --help".
func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "fpm",
		Short:         "A signed archive of LLM inference measurements",
		Long:          rootHelp,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.addGlobalFlags(root.PersistentFlags())
	root.AddCommand(&cobra.Command{
		Use:   "keyless",
		Short: "How to sign as an OIDC identity, such as a CI workflow",
		Long:  keylessHelp,
	})
	addGroup(root, "Govern",
		a.keygenCommand(), a.initCommand(), a.memberCommand(), a.keyCommand(), a.adminCommand(), a.policyCommand(),
		a.redactCommand())
	addGroup(root, "Operate",
		a.serveCommand(), a.mirrorCommand(), a.restoreCommand(), a.repairCommand(), a.rebuildCommand())
	addGroup(root, "Submit",
		a.splitCommand(), a.prepareCommand(), a.checkCommand(), a.submitCommand(), a.deriveCommand(),
		a.hardwareCommand(), a.runCommand())
	addGroup(root, "Judge",
		a.queueCommand(), a.reviewCommand(), a.disputeCommand(), a.withdrawCommand(), a.supersedeCommand(),
		a.reinstateCommand())
	addGroup(root, "Read",
		a.remoteCommand(), a.linkCommand(), a.listCommand(), a.showCommand(), a.logCommand(), a.getCommand(),
		a.sourcesCommand(), a.pinCommand(), a.watchCommand())
	addGroup(root, "Compare", a.diffCommand(), a.compareCommand(), a.estimateCommand())
	addGroup(root, "Move a dataset", a.importCommand(), a.exportCommand())
	addGroup(root, "Audit", a.verifyCommand(), a.proveCommand(), a.auditCommand(), a.bundleCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func (a *app) addGlobalFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.archive, "archive", "",
		"the archive: a folder, nats://HOST:PORT or a remote's name, as `DIR|URL` (FPM_ARCHIVE)")
	flags.StringVar(&a.archiveID, "archive-id", "", "refuse an archive that does not have this `ID` (FPM_ARCHIVE_ID)")
	flags.StringVar(&a.ca, "ca", "",
		"trust this PEM `FILE` of certificate authorities, in place of the system's (FPM_CA)")
	flags.StringVar(&a.keyFile, "key", "", "your private key: its `FILE`, or its text (FPM_KEY)")
	flags.BoolVar(&a.out.json, "json", false, "print the result as JSON")
	a.witness.add(flags)
	a.keyless.add(flags)
}
