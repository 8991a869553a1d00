#!/bin/sh
# Plays the life of three real H100 tables in a throw-away archive. Needs fpm on PATH; "make demo" sees to that.
set -eu

examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$examples/h100" "$work"
cd "$work"
export FPM_ARCHIVE=archive FPM_HOME="$work/home"
unset FPM_KEY FPM_ARCHIVE_ID

say() { printf '\n# %s\n' "$*"; }
show() {
	printf '$'
	for word; do
		case $word in *' '*) printf " '%s'" "$word" ;; *) printf ' %s' "$word" ;; esac
	done
	printf '\n'
}
run() { show "$@"; "$@"; }
refused() {
	show "$@"
	status=0
	"$@" 2>&1 || status=$?
	[ "$status" -eq 1 ] || { echo "demo: expected exit code 1, got $status" >&2; exit 1; }
}
# A table's digest is in its sidecar. Its first 12 digits make a REF.
ref() { sed -n 's/.*"parquet_sha256": "\(............\).*/\1/p' "h100/$1/fpm_forward_perf.metadata.json"; }
flawed=$(ref dense-8b-host-timer) sound=$(ref dense-8b) rerun=$(ref dense-8b-rerun)

say 'An admin starts an archive, and enrols a lab and a reviewer.'
run fpm keygen admin.key
run fpm keygen lab.key
run fpm keygen reviewer.key --type p256
run fpm init --name admin --key admin.key
run fpm member add lab --role lab --pubkey lab.key.pub --key admin.key
run fpm member add reviewer --role reviewer --pubkey reviewer.key.pub --key admin.key

say 'The lab submits a table that was timed with the host clock. It cannot approve its own work; the reviewer does.'
run fpm submit h100/dense-8b-host-timer --key lab.key
refused fpm review "$flawed" --approve --key lab.key
run fpm review "$flawed" --approve --key reviewer.key

say 'The timer turns out to be flawed. A table timed on the device supersedes the first.'
run fpm submit h100/dense-8b --key lab.key
run fpm review "$sound" --approve --key reviewer.key
run fpm supersede "$flawed" "$sound" --reason 'the host clock included launch overhead and a copy of the logits' --key reviewer.key

say 'A third table is withdrawn, and cannot come back.'
run fpm submit h100/dense-8b-rerun --key lab.key
run fpm withdraw "$rerun" --reason 'withdrawn for the demonstration; the measurements are sound' --key reviewer.key
refused fpm submit h100/dense-8b-rerun --key lab.key
run fpm list

say 'An auditor, who has no key and has never seen this archive, verifies the chain.'
FPM_HOME="$work/auditor"
run fpm verify h100/dense-8b/fpm_forward_perf.parquet
say 'A consumer who still has the first table is told why it went, and what replaced it.'
refused fpm get "$flawed" -o table
run fpm audit --deep
