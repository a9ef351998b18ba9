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
}

const ours = "countersign"

var systems = []system{
	{ours, "Countersign", []string{"-C", "..", "-o", "bin/countersign", "./cmd/countersign"}, []string{"../bin/countersign", "serve", "--config", "countersign.toml"}},
	{"temporal", "Temporal agent", []string{"-o", "../bin/bench-temporal", "./temporal"}, []string{"../bin/bench-temporal"}},
	{"langgraph", "LangGraph JS", nil, []string{"node", "langgraph/server.js"}},
	{"dbos", "DBOS Go", []string{"-C", "dbos", "-o", "../../bin/bench-dbos"}, []string{"../bin/bench-dbos"}},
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
