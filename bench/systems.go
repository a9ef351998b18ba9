package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// A system is a program that serves the task API on PORT, and works with DATABASE_URL, MODEL_URL and MCP_URL.
type system struct {
	name, title string
	// build holds the arguments of `go build`.
	build, command []string
	// jit is true if it is compiled as it runs, and so needs a longer warm-up.
	jit bool
}

const ours = "countersign"

var systems = []system{
	{
		name: ours, title: "Countersign",
		build:   []string{"-C", "..", "-o", "bin/countersign", "./cmd/countersign"},
		command: []string{"../bin/countersign", "serve", "--config", "countersign.toml"},
	},
	{name: "temporal", title: "Temporal agent", build: []string{"-o", "../bin/bench-temporal", "./temporal"}, command: []string{"../bin/bench-temporal"}},
	{name: "langgraph", title: "LangGraph JS", command: []string{"node", "langgraph/server.js"}, jit: true},
	{name: "dbos", title: "DBOS Go", build: []string{"-C", "dbos", "-o", "../../bin/bench-dbos"}, command: []string{"../bin/bench-dbos"}},
}

func (s system) compile(ctx context.Context) error {
	if s.build == nil {
		return nil
	}
	build := exec.CommandContext(ctx, "go", append([]string{"build"}, s.build...)...)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build %s: %w", s.title, err)
	}
	return nil
}
