version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    depguard:
      rules:
        core-stands-alone:
          files: ["**/internal/core/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: countersign, desc: core is imported by everything and imports none of it}
        imports-point-inward:
          files: ["**/boundary/**", "**/harness/**", "**/workflows/**", "**/internal/plan/**", "!**/bench/**", "!$test"]
          list-mode: lax
          allow: [countersign/internal/core, countersign/internal/plan]
          deny:
            - {pkg: countersign, desc: pure packages know only core and plan}
            - {pkg: github.com/jackc, desc: pure packages do no I/O}
            - {pkg: net/http, desc: pure packages do no I/O}
            - {pkg: os, desc: pure packages do no I/O}
        one-temporal-server:
          files: ["!**/internal/embedded/temporal/**"]
          list-mode: lax
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/embedded/temporal builds the server}
        main-injects-the-server:
          files: ["!**/cmd/countersign/**", "!**/bench/temporal/**", "!**/internal/embedded/temporal/**"]
          list-mode: lax
          deny:
            - {pkg: countersign/internal/embedded/temporal, desc: "main alone injects it, so that other packages build in seconds"}
        one-mcp-client:
          files: ["!**/internal/sources/**", "!**/bench/peer/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/mark3labs/mcp-go/client, desc: only internal/sources sends tools/call}
        no-test-doubles-in-the-product:
          files: ["!$test", "!**/internal/testkit/**", "!**/bench/**"]
          list-mode: lax
          deny:
            - {pkg: countersign/internal/testkit, desc: the product holds no scripted model}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [countersign]
