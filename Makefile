GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

.PHONY: help install dist chaos soak fuzz fixture conformance build demo test lint vendor tidy bench figures postgres node chromium temporal

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Write bin/countersign
	go build -o bin/countersign ./cmd/countersign

install: ## Put countersign in GOBIN, by default ~/go/bin
	go install ./cmd/countersign

dist: ## Write the release archives and their checksums to dist/; PLATFORMS=linux/amd64 picks some
	scripts/dist $(PLATFORMS)

demo: build postgres ## Run the example payment job
	@bin/countersign demo

test: postgres node chromium temporal ## Run every test, on real Postgres, Temporal, MCP servers and a browser
	go test -timeout 60m ./...
	cd bench && go test ./...

CAMPAIGN = go test ./e2e/chaos -count 1 -v -timeout 2h -seed $(or $(SEED),1)

chaos: postgres temporal ## Run the whole fault campaign, and show that it fails without the ledger; SEED=N varies it
	$(CAMPAIGN) -faults 500 -writes 50000
	$(CAMPAIGN) -single
	$(CAMPAIGN) -without-ledger

soak: postgres temporal ## Run for 20 minutes at a low rate, and report memory
	$(CAMPAIGN) -soak 20m

fixture: postgres ## Record this release's data again, for the upgrade test
	go test ./e2e -count 1 -run TestUpgrade -record

fuzz: ## Fuzz each parser for a minute
	for package in config core lists plan plan/expr skills; do go test ./internal/$$package -run '^$$' -fuzz . -fuzztime 1m || exit; done

lint: bin/golangci-lint bin/workflowcheck api/console/node_modules bench/node_modules ## Lint all Go code and scripts, and check that workflows are deterministic
	cd api/console && npm run --silent lint
	cd bench && npm run --silent lint
	bin/golangci-lint run
	cd bench && ../bin/golangci-lint run
	cd bench/dbos && ../../bin/golangci-lint run
	bin/workflowcheck ./workflows/...

vendor: api/console/node_modules ## Rewrite the libraries that the console embeds
	cd api/console && npm run --silent vendor

tidy: ## Tidy the modules; the benchmark's follow the product's
	go mod tidy
	cd bench && go mod tidy
	cd bench/dbos && go mod tidy

bench: postgres bench/node_modules ## Measure the figures in docs/performance.md
	cd bench && go run .
	go test ./e2e -run '^$$' -bench 'StartAndResume|PaymentRun/10000-' -benchtime 1x

figures: postgres ## Run every Go benchmark, for the figures on the other pages
	go test ./... -run '^$$' -bench . -timeout 0

conformance: build postgres node ## Run the official MCP conformance suite, which needs Node.js 22 or later
	@scripts/conformance

postgres node chromium temporal:
	@scripts/need $@

%/node_modules: %/package-lock.json | node
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

bin/golangci-lint:
	GOBIN=$(CURDIR)/bin go install $(GOLANGCI_LINT)

bin/workflowcheck:
	GOBIN=$(CURDIR)/bin go install $(WORKFLOWCHECK)
