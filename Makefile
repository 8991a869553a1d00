# One static binary. Tests and benchmarks build the same way.
export CGO_ENABLED = 0

.PHONY: build test demo lint conformance bench

build:
	go build -o bin/fpm ./cmd/fpm

test:
	go test ./...

demo: build
	PATH="$(CURDIR)/bin:$$PATH" examples/demo.sh

lint:
	golangci-lint run ./...
	cd bench && golangci-lint run ./...
	go vet -tags conformance ./...
	cd bench && go vet ./...

# The checks that need outside files or programs. CONTRIBUTING.md lists them.
SHARED ?= ../shared
PYTHON ?= python3
OUTSIDE = FPM_SHARED="$(abspath $(SHARED))" FPM_PYTHON="$(PYTHON)"

conformance: build
	$(OUTSIDE) go test -count=1 -tags conformance ./conformance

bench: build
	cd bench && $(OUTSIDE) go run . $(BENCH)
