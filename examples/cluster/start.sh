#!/bin/sh
# Runs three NATS nodes and two fpm servers on loopback until Ctrl-C. Needs nats-server and fpm on the PATH.
# Usage: start.sh DIR [FIRST_PORT]
set -eu
conf=$(cd "$(dirname "$0")" && pwd)/nats.conf
mkdir -p "${1:?give a folder}" && cd "$1"
port=${2:-4222}
[ -f password ] || (umask 077 && printf 'p%s' "$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" >password)
FPM_PASSWORD=$(cat password) ROUTE_PASSWORD=$(cat password) FPM_CLUSTER='' routes='' started=''
export FPM_PASSWORD ROUTE_PASSWORD FPM_CLUSTER FPM_HOME="$PWD/home"
trap 'kill $started 2>/dev/null; wait' EXIT
trap exit INT TERM

for n in 1 2 3; do
	routes="${routes:+$routes,}\"nats://route:$ROUTE_PASSWORD@127.0.0.1:$((port + 20 + n))\""
	FPM_CLUSTER="${FPM_CLUSTER:+$FPM_CLUSTER,}nats://fpm:$FPM_PASSWORD@127.0.0.1:$((port + 10 + n))"
done
for n in 1 2 3; do
	NODE_NAME=node-$n NODE_DIR=node-$n NODE_LISTEN=\"127.0.0.1:$((port + 10 + n))\" NODE_ROUTE_LISTEN=\"127.0.0.1:$((port + 20 + n))\" \
		NODE_ROUTES="[$routes]" nats-server -c "$conf" 2>"node-$n.log" &
	started="$started $!"
done

[ -f admin.key ] || fpm keygen admin.key
[ -s server-1/head ] || fpm init --archive server-1 --name admin --key admin.key
[ -s server-2/head ] || fpm restore server-1 --archive server-2 --log-key server-1/log.key
for n in 1 2; do
	fpm serve --archive server-$n --listen 127.0.0.1:$((port + n - 1)) 2>"server-$n.log" &
	started="$! $started"
done
echo "Use: --archive nats://127.0.0.1:$port,nats://127.0.0.1:$((port + 1)) --key $PWD/admin.key"
wait
