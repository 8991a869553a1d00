package ledger

import "example.com/fpm/fault"

// A refusal of the ledger says what is wrong, and has no hint, since the next step depends on the program that the user
// runs. That program words the step from the refusal's code and details. Those of fpm are in cmd/fpm/hints.go.

// refuse makes a refusal. Each has a code of its own, which never changes.
func refuse(code fault.Code, format string, args ...any) *fault.Error {
	return fault.Refused.Errorf(format, args...).WithCode(code)
}

// Names of a refusal's details. The comment beside a code says which it has.
const (
	DetailRef       = "ref"       // the submission that the next step is about, as Submission.Ref gives it
	DetailSuccessor = "successor" // the submission that took its place, likewise
	DetailEvents    = "events"    // indexes in the log, with commas between them
)

// Codes of refusals: who signs, for which archive and when.
const (
	CodeOtherArchive     fault.Code = "other-archive"
	CodeExpired          fault.Code = "expired"
	CodeOtherHistory     fault.Code = "other-history"
	CodeOtherTrustedRoot fault.Code = "other-trusted-root"
	CodeNotRecoveryKey   fault.Code = "not-recovery-key"
	CodeRetiredKey       fault.Code = "retired-key"
	CodeSuspendedKey     fault.Code = "suspended-key"
	CodeUnknownKey       fault.Code = "unknown-key"
	CodeLacksRole        fault.Code = "lacks-role"
	CodeStale            fault.Code = "stale"
)

// Codes of refusals: versions of the rules.
const (
	CodeNeedsUpgrade       fault.Code = "needs-upgrade"
	CodeUnknownRules       fault.Code = "unknown-rules"
	CodeNoAdmissionVersion fault.Code = "no-admission-version"
)

// Codes of refusals: members, keys and settings.
const (
	CodeSecondGenesis     fault.Code = "second-genesis"
	CodeReservedName      fault.Code = "reserved-name"
	CodeNameTaken         fault.Code = "name-taken"
	CodeKeyTaken          fault.Code = "key-taken"
	CodeSharedRecoveryKey fault.Code = "shared-recovery-key"
	CodeNoTrustedRoot     fault.Code = "no-trusted-root"
	CodeNoSuchKey         fault.Code = "no-such-key"
	CodeTooFewAdmins      fault.Code = "too-few-admins"
	CodeOldLogKey         fault.Code = "old-log-key"
	CodePolicyNotInForce  fault.Code = "policy-not-in-force"
	CodeRedactedBytes     fault.Code = "redacted-bytes"
)

// Codes of refusals: revocations and confirmations.
const (
	CodeRevokesFromFuture    fault.Code = "revokes-from-future"
	CodeRevokesLastAdmin     fault.Code = "revokes-last-admin"
	CodeNotSuspended         fault.Code = "not-suspended"
	CodeUnsoundAdmin         fault.Code = "unsound-admin"
	CodeNoSoundAdmin         fault.Code = "no-sound-admin" // events
	CodeConfirmsWhileRevoked fault.Code = "confirms-while-revoked"
)

// Codes of refusals: submissions and imports.
const (
	CodeNoSuchSubmission     fault.Code = "no-such-submission"
	CodeNoSuchNumber         fault.Code = "no-such-number"
	CodeEnded                fault.Code = "ended"               // ref
	CodeReplaced             fault.Code = "replaced"            // ref, successor
	CodeBanned               fault.Code = "banned"              // ref
	CodeBannedAndReplaced    fault.Code = "banned-and-replaced" // ref, successor
	CodeReviewedForOthers    fault.Code = "reviewed-for-others" // ref
	CodeRelabelled           fault.Code = "relabelled"          // ref
	CodeOwnSource            fault.Code = "own-source"
	CodeOthersAttestation    fault.Code = "others-attestation"
	CodeSuspendedAttestation fault.Code = "suspended-attestation"
	CodeImportNeedsOneAdmin  fault.Code = "import-needs-one-admin"
	CodeHistoryHitsClaim     fault.Code = "history-hits-claim" // ref
)

// Codes of refusals: reviews and disputes.
const (
	CodeOwnOrganisation     fault.Code = "own-organisation"
	CodeRejectsReviewed     fault.Code = "rejects-reviewed"      // ref
	CodeApprovesSecondClaim fault.Code = "approves-second-claim" // ref
	CodeTooManyDisputes     fault.Code = "too-many-disputes"
	CodeNoSuchDispute       fault.Code = "no-such-dispute" // ref
	CodeNoSuchRow           fault.Code = "no-such-row"
)

// Codes of refusals: withdrawals and reinstatements.
const (
	CodeLabCannotBan       fault.Code = "lab-cannot-ban"
	CodeNothingToWithdraw  fault.Code = "nothing-to-withdraw"
	CodeWeakensWithdrawal  fault.Code = "weakens-withdrawal"
	CodeSparesEnded        fault.Code = "spares-ended"
	CodeBanHitsClaims      fault.Code = "ban-hits-claims"
	CodeNothingToReinstate fault.Code = "nothing-to-reinstate" // ref
	CodeStillBanned        fault.Code = "still-banned"         // ref
)

// Codes of refusals: supersessions.
const (
	CodeHasSuccessor          fault.Code = "has-successor" // ref
	CodeSuccessorOfOtherKind  fault.Code = "successor-of-other-kind"
	CodeSuccessorUnreviewed   fault.Code = "successor-unreviewed"    // ref
	CodeSuccessorOfLowerTier  fault.Code = "successor-of-lower-tier" // ref
	CodeCoverageLoss          fault.Code = "coverage-loss"
	CodeSupersessionHitsClaim fault.Code = "supersession-hits-claim" // ref
)
