# The targets down to `profile` need only Go, and no root. `make race` also needs a C compiler.

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
FUZZTIME ?= 30s
SUITES = interop oauth cluster faults operate bench-check

.PHONY: help build test race lint fuzz soak bench profile ci $(SUITES)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "%-12s %s\n", $$1, $$2}'

build: ## Build ./aipi-bridge
	go build -o aipi-bridge ./cmd/bridge

test: ## Run every test that needs no outside program
	go test ./...

# The bridge runs on one core by default, which hides some races. The tests pass GOMAXPROCS on to it.
race: ## Run them with the race detector, on four cores
	GOMAXPROCS=4 go test -race ./...

lint: ## Check all code and tests, the import order and go.mod
	go vet -tags external ./...
	go mod tidy -diff
	$(GOLANGCI_LINT) run ./...
	cd bench && go vet ./... && go mod tidy -diff && $(GOLANGCI_LINT) run ./...

# Go would otherwise spend up to a minute on minimizing each new input.
fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' cmd internal); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "$$target in $$file"; \
			go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s; \
		done; \
	done

soak: ## Run the bridge through ten minutes of random mishaps (Linux)
	go test ./e2e/troubleshooting/soak -v -count 1 -timeout 20m -duration 10m $(ARGS)

bench: ## Print the tables of docs/performance.md (Linux; Node.js for one peer)
	go run -C bench . compare
	go run -C bench . wide

profile: ## Record cpu.pprof of the built bridge under a mixed load (Linux)
	go run -C bench . profile ../cpu.pprof

# These install what they need with micromamba and, as root, apt-get. ARGS go to `go test`.

interop: ## Test with the official MCP clients, nginx and the conformance suite
oauth: ## Test with a real authorization server
cluster: ## Test three replicas behind nginx
faults: ## Test the long outages and the full-size loads
operate: ## Test the status page, the monitoring files, the packages and the image (root)
bench-check: ## Check that the benchmark gets right answers from every server
$(SUITES):
	bash .ci/$@ $(ARGS)

ci: ## Run everything that must pass before a change lands (root)
	bash .ci/run
