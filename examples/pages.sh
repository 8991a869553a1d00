#!/bin/sh
# Serves the pages of a public, throw-away archive with the example data. Needs fpm on PATH; "make pages" sees to that.
# The H100 tables are real. The runs, the GLM table, the second card and the members are synthetic.
# Usage: pages.sh [HOST:PORT]
set -eu

examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
server=''
trap '[ -z "$server" ] || kill $server; wait; rm -rf "$work"' EXIT
trap exit INT TERM
cd "$work"
export FPM_ARCHIVE=archive FPM_HOME="$work/home"
unset FPM_KEY FPM_ARCHIVE_ID FPM_CLUSTER

as() {
	key=$1 && shift
	fpm "$@" --key "$key" 2>log || { cat log >&2 && exit 1; }
}
submit() { as "$@" | sed -n 's/^submission \([0-9a-f]*\).*/\1/p'; }

{
	for name in admin lab-a lab-b reviewer; do fpm keygen $name; done
	as admin init --name admin
	for name in lab-a lab-b reviewer; do as admin member add $name --role "${name%-*}" --pubkey $name.pub; done

	report=$examples/h100/nvidia-smi-idle.xml
	sed 's/<uuid>GPU-[^<]*/<uuid>GPU-synthetic-1/' "$report" >second.xml
	sed 's/<current_power_limit>700/<current_power_limit>750/' second.xml >tuned.xml
	as lab-a hardware attest --from "$report" --system node-1
	as lab-b hardware attest --from second.xml --system synthetic-node

	flawed=$(submit lab-a submit "$examples/h100/dense-8b-host-timer")
	sound=$(submit lab-a submit "$examples/h100/dense-8b")
	submit lab-b submit "$examples/h100/dense-8b-rerun" --attestation none
	for id in "$flawed" "$sound" "$(submit lab-b submit "$examples/runs/h100.json")" "$(submit lab-b submit "$examples/runs/h200.json")"; do
		as reviewer review "$id" --approve
	done
	as reviewer dispute "$flawed" --rows 'batch_size == 64' --reason 'three times the device time'
	as reviewer supersede "$flawed" "$sound" --reason 'The host clock included launch overhead and a copy of the logits.'
	as lab-b hardware attest --from tuned.xml
	as lab-b submit "$examples/glm53flash/collector"
	as admin admin set --access public
} >/dev/null

fpm serve --listen 127.0.0.1:0 --http "${1:-127.0.0.1:8080}" &
server=$!
wait
