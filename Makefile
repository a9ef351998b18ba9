GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

.PHONY: help conformance build demo test lint vendor bench postgres node chromium

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Write bin/countersign
	go build -o bin/countersign ./cmd/countersign

demo: build postgres ## Run the example payment job
	@bin/countersign demo

test: postgres node chromium ## Run every test, on real Postgres, Temporal, MCP servers and a browser
	go test -timeout 60m ./...

lint: bin/golangci-lint bin/workflowcheck api/console/node_modules ## Lint all Go code and scripts, and check that workflows are deterministic
	cd api/console && npm run --silent lint
	bin/golangci-lint run
	bin/workflowcheck ./workflows/...

vendor: api/console/node_modules ## Rewrite the libraries that the console embeds
	cd api/console && npm run --silent vendor

bench: build postgres ## Measure the figures in docs/performance.md
	cd bench && go run .

conformance: build postgres node ## Run the official MCP conformance suite, which needs Node.js 22 or later
	@scripts/conformance

postgres node chromium:
	@scripts/need $@

api/console/node_modules: api/console/package-lock.json | node
	cd api/console && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

bin/golangci-lint:
	GOBIN=$(CURDIR)/bin go install $(GOLANGCI_LINT)

bin/workflowcheck:
	GOBIN=$(CURDIR)/bin go install $(WORKFLOWCHECK)
