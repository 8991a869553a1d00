# One static binary. Tests and benchmarks build the same way.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

.PHONY: build test race cover demo pages cluster dist lint tools conformance fuzz soak bench

build:
	go build -o bin/fpm ./cmd/fpm

test:
	go test ./...

# The packages that share memory between goroutines, then the scripts. The race detector needs a C compiler.
# kv's tests damage bbolt's pages on purpose, and the detector's pointer check would stop at those.
CONCURRENT = ./client/... ./store/... ./projections/replay ./internal/parallel ./internal/server/... ./internal/wire

race: export CGO_ENABLED = 1
race:
	go test -race $(CONCURRENT)
	go test -race -gcflags=go.etcd.io/bbolt=-d=checkptr=0 ./internal/kv
	go test -race -run TestScripts/server ./cmd/fpm

# Statements that the tests run, in their own processes and in the binary's.
COVER = $(CURDIR)/bin/cover

cover:
	rm -rf $(COVER) && mkdir -p $(COVER)
	FPM_COVER=$(COVER) go test -count=1 -cover -coverpkg=./... ./... -args -test.gocoverdir=$(COVER) >$(COVER)/tests.log
	go tool covdata textfmt -i $(COVER) -o $(COVER)/all.out
	grep -v -e /fpmtest/ -e /servertest/ $(COVER)/all.out >$(COVER)/cover.out
	go tool cover -func $(COVER)/cover.out | tail -n 1

demo: build
	PATH="$(CURDIR)/bin:$$PATH" examples/demo.sh

pages: build
	PATH="$(CURDIR)/bin:$$PATH" examples/pages.sh

dist:
	scripts/dist.sh

# The stock server, at the version in go.mod.
bin/nats-server: go.mod
	go build -o $@ github.com/nats-io/nats-server/v2

cluster: build bin/nats-server
	PATH="$(CURDIR)/bin:$$PATH" examples/cluster/start.sh bin/cluster

# The benchmark and the conformance suite are modules of their own, so that their peers stay out of go.mod.
# The linter's cache holds absolute paths, so each checkout needs its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	for module in . bench conformance; do (cd $$module && golangci-lint run ./... && go vet ./...) || exit 1; done

# The checks that need outside files or programs. CONTRIBUTING.md lists them.
SHARED ?= ../shared
PYTHON ?= python3
TOOLS ?= bin/tools
OUTSIDE = PATH="$(abspath $(TOOLS)):$$PATH" FPM_SHARED="$(abspath $(SHARED))" FPM_PYTHON="$(PYTHON)"

tools: $(TOOLS)/witnessctl

$(TOOLS)/witnessctl:
	for tool in github.com/sigstore/cosign/v3/cmd/cosign@v3.1.1 github.com/sigstore/fulcio@v1.8.8 \
		github.com/sigstore/timestamp-authority/v2/cmd/timestamp-server@v2.1.3 \
		filippo.io/torchwood/cmd/litewitness@v0.6.1 filippo.io/torchwood/cmd/witnessctl@v0.6.1; \
	do GOBIN="$(abspath $(TOOLS))" go install $(TOOL_FLAGS) -ldflags='-s -w' $$tool || exit 1; done

conformance: build tools bin/nats-server
	cd conformance && $(OUTSIDE) go test -count=1 $(CONFORMANCE) .

FUZZTIME ?= 30s

fuzz:
	for target in events:Parse signing:Open store:Pack cmd/fpm:Proof cmd/fpm:Hardware cmd/fpm:Run cmd/fpm:Parquet internal/formats/table:Pages \
		internal/expression:Expression internal/server/service:Request policy/privacy:CleanedTextPasses; \
	do go test ./$${target%:*} -run NONE -fuzz Fuzz$${target#*:} -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit 1; done

ROUNDS ?= 200

soak: build bin/nats-server
	cd conformance && FPM_ROUNDS=$(ROUNDS) go test -count=1 -timeout 0 -v -run TestFaults .

# Rekor's POSIX server.
$(TOOLS)/posix:
	GOBIN="$(abspath $(TOOLS))" go install github.com/sigstore/rekor-tiles/v2/cmd/rekor-server/posix@v2.3.0

bench: build tools bin/nats-server $(TOOLS)/posix
	cd bench && $(OUTSIDE) go run . $(BENCH)
