package main

import (
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

const signAgain = "run the command again, so that it is signed afresh"

// hints has the next step for each refusal of the events and the ledger, which know no commands or flags.
// A word in braces stands for the refusal's detail of that name. A test fails for a code that is missing here.
var hints = map[fault.Code]string{
	// The form of an event.
	events.CodeNoReason:           "say why with --reason TEXT",
	events.CodeTooManyRows:        "leave out --rows, which means the whole table",
	events.CodeMisplacedRows:      "name one, and leave out --ban",
	events.CodeUnacceptedWarnings: "review it again, which shows them; with no terminal, add --yes to accept them",

	// Who signs, for which archive and when.
	ledger.CodeOtherArchive:     "check --archive, and sign the event for this archive",
	ledger.CodeExpired:          "check this machine's clock, then " + signAgain,
	ledger.CodeOtherHistory:     `it was signed against another copy of the archive; run "fpm audit" on both`,
	ledger.CodeOtherTrustedRoot: signAgain,
	ledger.CodeNotRecoveryKey:   `"fpm admin show" names that key, if the archive has one`,
	ledger.CodeRetiredKey:       `sign with another key; an admin can enrol one with "fpm key add"`,
	ledger.CodeSuspendedKey:     `an admin who knows that it is yours can run "fpm admin confirm"`,
	ledger.CodeUnknownKey:       `check --key, or ask an admin to run "fpm member add NAME --role ROLE --pubkey KEY.pub"`,
	ledger.CodeLacksRole:        `use another --key, or ask an admin for the role ("fpm member set")`,
	ledger.CodeStale:            `look at the change with "fpm log", then ` + signAgain,

	// Versions of the rules.
	ledger.CodeNeedsUpgrade:       `an admin must first run "fpm admin upgrade"; its --dry-run shows what that changes`,
	ledger.CodeUnknownRules:       "upgrade fpm",
	ledger.CodeNoAdmissionVersion: signAgain,

	// Members, keys and settings.
	ledger.CodeSecondGenesis:     "start another archive in a new folder",
	ledger.CodeReservedName:      "choose another name",
	ledger.CodeNameTaken:         `choose another name, or change that member with "fpm member set"`,
	ledger.CodeKeyTaken:          `a key is one member's for ever; make another with "fpm keygen FILE"`,
	ledger.CodeSharedRecoveryKey: `make another with "fpm keygen FILE", and keep it offline`,
	ledger.CodeNoTrustedRoot:     `first record one with "fpm admin set --trusted-root FILE"`,
	ledger.CodeNoSuchKey:         `"fpm key list" shows the keys`,
	ledger.CodeTooFewAdmins:      "first make another member an admin, or give this one another key",
	ledger.CodeOldLogKey:         "rotate to a new key",
	ledger.CodePolicyNotInForce:  `see "fpm policy show"`,
	ledger.CodeRedactedBytes:     "take out what had to go, and send the changed file",

	// Revocations and confirmations.
	ledger.CodeRevokesFromFuture: `see "fpm log"`,
	ledger.CodeRevokesLastAdmin: "first give an admin another key; " +
		"if the revoked key has to enrol it, confirm that event with --keep INDEX",
	ledger.CodeNotSuspended: `"fpm admin show" lists those; a review or a reinstatement has to be made again`,
	ledger.CodeUnsoundAdmin: "have another admin sign this; --dry-run shows what stops counting",
	ledger.CodeNoSoundAdmin: `use the recovery key ("fpm admin recover"); ` +
		"or, if you know that they are sound, add --keep {events}",
	ledger.CodeConfirmsWhileRevoked: "sign with another key, or leave out --keep",

	// Submissions and imports.
	ledger.CodeNoSuchSubmission: `"fpm list" shows what it has`,
	ledger.CodeNoSuchNumber:     signAgain,
	ledger.CodeEnded:            `if that was a mistake, an admin can run "fpm reinstate {ref}"`,
	ledger.CodeReplaced: "its successor is {successor}; " +
		`if the change was a mistake, an admin can run "fpm reinstate {ref}"`,
	ledger.CodeBanned: "measure again and submit the new table; " +
		`if that was a mistake, an admin can run "fpm reinstate {ref}"`,
	ledger.CodeBannedAndReplaced: "measure again and submit the new table; its successor is {successor}; " +
		`if the change was a mistake, an admin can run "fpm reinstate {ref}"`,
	ledger.CodeReviewedForOthers: `see it with "fpm show {ref}"; to reproduce it, submit your own measurements`,
	ledger.CodeRelabelled: "if its labels were wrong, add --corrects {ref}; " +
		"if they stand in for something that you did not measure, add --borrowed-from {ref}",
	ledger.CodeOwnSource:            "name the submission that the measurements come from",
	ledger.CodeOthersAttestation:    `cite one of your own; "fpm hardware list" shows them`,
	ledger.CodeSuspendedAttestation: `attest the machine again with "fpm hardware attest"`,
	ledger.CodeImportNeedsOneAdmin:  `lower the threshold for the import with "fpm admin set --threshold 1"`,
	ledger.CodeHistoryHitsClaim:     "have a reviewer withdraw {ref} first",

	// Reviews and disputes.
	ledger.CodeOwnOrganisation: "ask a reviewer from another organisation",
	ledger.CodeRejectsReviewed: `take it back with "fpm withdraw {ref} --reason TEXT"`,
	ledger.CodeApprovesSecondClaim: "reject this claim, " +
		`or first withdraw that one with "fpm withdraw {ref} --ban none --reason TEXT"`,
	ledger.CodeTooManyDisputes: "resolve some, or withdraw it",
	ledger.CodeNoSuchDispute:   `see "fpm show {ref}"`,
	ledger.CodeNoSuchRow:       "rows are counted from 1, in the order of the table's file",

	// Withdrawals and reinstatements.
	ledger.CodeLabCannotBan:      "use --ban none, or ask a reviewer to withdraw it",
	ledger.CodeNothingToWithdraw: "leave out --ban to keep this digest out",
	ledger.CodeWeakensWithdrawal: "if only some rows are bad, ask a reviewer from another organisation to name them",
	ledger.CodeSparesEnded:       "either withdraw it or spare it",
	ledger.CodeBanHitsClaims: "a reviewer can name them in the same withdrawal; " +
		"or spare them, or ban less with --ban or --rows",
	ledger.CodeNothingToReinstate: `see "fpm log {ref}"`,
	ledger.CodeStillBanned:        "name {ref} in the same command",

	// Supersessions.
	ledger.CodeHasSuccessor:          `supersede that one instead, or ask an admin to run "fpm reinstate {ref}"`,
	ledger.CodeSuccessorOfOtherKind:  "choose a successor of the same kind",
	ledger.CodeSuccessorUnreviewed:   `review it first with "fpm review {ref} --approve"`,
	ledger.CodeSuccessorOfLowerTier:  "have it reviewed with --admission serving, or withdraw {ref}",
	ledger.CodeCoverageLoss:          "add --allow-coverage-loss if consumers can do without them",
	ledger.CodeSupersessionHitsClaim: `first end that claim with "fpm withdraw {ref} --ban none --reason TEXT"`,
}

// explain is fault.From for an error that a user is about to see: it also words the hint, if the error has none.
func explain(err error, fallback fault.Kind) *fault.Error {
	failure := fault.From(err, fallback)
	if failure.Hint == "" {
		failure.Hint = hintFor(failure)
	}
	return failure
}

// explainFindings returns the findings with a hint on each that reports a refusal of the ledger.
func explainFindings(findings []events.Finding) []events.Finding {
	explained := slices.Clone(findings)
	for i, finding := range explained {
		if finding.Hint == "" && finding.Cause() != nil {
			explained[i].Hint = hintFor(finding.Cause())
		}
	}
	return explained
}

// hintFor is empty for a code that hints lacks, such as one from a newer server.
func hintFor(failure *fault.Error) string {
	var replacements []string
	for name, value := range failure.Details {
		replacements = append(replacements, "{"+name+"}", value)
	}
	return strings.NewReplacer(replacements...).Replace(hints[failure.Code])
}
