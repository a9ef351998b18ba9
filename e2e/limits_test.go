//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/client"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

const (
	kiB = 1 << 10
	miB = 1 << 20
	// limitsMemory caps all that the service may allocate, with its Temporal.
	limitsMemory = 1536 * miB
)

// A statedLimit is one that the docs give. An input of the size at works, and one of the size past is refused in so many words.
type statedLimit struct {
	name     string
	at, past int
	refusal  string
	try      func(size int) error
}

func exactly(name string, limit int, refusal string, try func(int) error) statedLimit {
	return statedLimit{name, limit, limit + 1, refusal, try}
}

func TestStatedLimits(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	var admin rig.Person
	limits := toolLimits(s, func(tool string) error { return limitsRun(admin, `{"id": "a", "tool": "ledger.`+tool+`"}`) })
	s.Write("agent.toml", s.Config(""))
	capped := exec.Command("sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$0" serve`, limitsMemory/kiB), rig.Binary(t))
	capped.Dir, capped.Env = s.Dir, append([]string{"COUNTERSIGN_ADMIN_KEY=" + rig.AdminKey}, s.Command().Env...)
	s.LaunchAs(capped)
	admin = s.User(t, "admin", core.Everywhere, core.RoleAdmin, "finance")
	rig.Until(t, "the ledger's tools", func() bool { return limitsRun(admin, balanceStep) == nil })

	for _, limits := range [][]statedLimit{limits, requestLimits(admin), planLimits(admin), fileLimits(admin)} {
		for _, limit := range limits {
			t.Run(limit.name, func(t *testing.T) {
				assert.NoError(t, limit.try(limit.at), "at %d", limit.at)
				assert.ErrorContains(t, limit.try(limit.past), limit.refusal, "at %d", limit.past)
			})
		}
	}
	assert.NoError(t, limitsRun(admin, balanceStep), "the service still works")
}

func limitsCall(p rig.Person, method, path string, body any) error {
	_, err := client.Call[json.RawMessage](p.T.Context(), p.Client(), method, path, body)
	return err
}

func limitsPost(p rig.Person, path, body string) error {
	return limitsCall(p, http.MethodPost, path, []byte(body))
}

// limitsRun returns why a plan was refused, or else why it failed.
func limitsRun(p rig.Person, steps ...string) error {
	task, err := client.Post[core.Task](p.T.Context(), p.Client(), "/api/tasks?wait=10m", tasks.Submission{Plan: rig.Plan(steps...), Namespace: rig.Finance})
	if err == nil && task.Error != nil {
		return task.Error
	}
	return err
}

// padded fills the one %s of a text until the whole has a size.
func padded(text, filler string, size int) string {
	return strings.Replace(text, "%s", strings.Repeat(filler, size-len(text)+len("%s")), 1)
}

func numbered(format string, count int, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func nested(opening, inner, closing string, depth int) string {
	return strings.Repeat(opening, depth) + inner + strings.Repeat(closing, depth)
}

func requestLimits(p rig.Person) []statedLimit {
	withHeader := func(name string) func(int) error {
		return func(n int) error {
			_, err := client.Post[core.Task](p.T.Context(), p.Client().With(name, strings.Repeat("k", n)), "/api/tasks", tasks.Submission{Input: "Hello"})
			return err
		}
	}
	return []statedLimit{
		exactly("a body", miB, "large", func(n int) error {
			return limitsPost(p, "/api/admin/killswitch", padded(`{"enabled": false%s}`, " ", n))
		}),
		exactly("a submission", 32*miB, "large", func(n int) error {
			return limitsPost(p, "/api/tasks?wait=10m", padded(`{"plan": {"steps": [{"id": "a", "value": "size(params.text)"}]}, "params": {"text": "%s"}}`, "x", n))
		}),
		exactly("input", 256*kiB, "limit", func(n int) error { return limitsPost(p, "/api/tasks", `{"input": "`+strings.Repeat("x", n)+`"}`) }),
		// Go's server reads a few KiB more before it refuses.
		{"headers", 63 * kiB, 72 * kiB, "431", withHeader("X-Padding")},
		exactly("Idempotency-Key", 255, "255", withHeader("Idempotency-Key")),
		exactly("wait", 600, "10m", func(n int) error { return limitsPost(p, fmt.Sprintf("/api/tasks?wait=%ds", n), `{"input": "Hello"}`) }),
		exactly("a page", 1000, "1000", func(n int) error { return limitsCall(p, http.MethodGet, fmt.Sprint("/api/tasks?limit=", n), nil) }),
		exactly("a comment", 4000, "4000", func(n int) error {
			request := p.Request(p.Submit(tasks.Submission{Plan: rig.Plan(postStep), Namespace: rig.Finance}), core.KindConfirm)
			return limitsCall(p, http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionReject, Digest: request.Digest, Comment: strings.Repeat("é", n)})
		}),
	}
}

func planLimits(p rig.Person) []statedLimit {
	value := func(source string) error { return limitsRun(p, `{"id": "a", "value": "`+source+`"}`) }
	read := func(arg, more string) error {
		return limitsRun(p, `{"id":"a","tool":"ledger.get_balance","args":{"account":"A","x":`+arg+`}`+more+`}`)
	}
	return []statedLimit{
		exactly("a plan", 4*miB, "4 MiB", func(n int) error {
			return limitsPost(p, "/api/tasks?wait=10m", `{"plan":`+padded(`{"steps":[{"id":"a","tool":"ledger.get_balance","args":{"account":"%s"}}]}`, "x", n)+`}`)
		}),
		exactly("steps", 1000, "1000", func(n int) error { return limitsRun(p, numbered(`{"id": "s%d", "value": "1"}`, n, ",")) }),
		exactly("a plan's depth", 64, "64 deep", func(n int) error { return read(nested("[", "1", "]", n-4), "") }),
		exactly("expressions", 10_000, "10000", func(n int) error { return read("["+numbered(`"{{ %d }}"`, n, ",")+"]", "") }),
		exactly("KiB of expressions", 256, "256", func(n int) error { return read("["+numbered(`"{{'%01022d'}}"`, n, ",")+"]", "") }),
		exactly("groups in groups", 4, "4 deep", func(n int) error {
			return limitsRun(p, numbered(`{"id": "g%d", "for_each": "[1]", "steps": [`, n, "")+`{"id": "a", "value": "1"}`+strings.Repeat("]}", n))
		}),
		exactly("hundreds of steps in groups", 500, "50000", func(n int) error {
			return limitsRun(p, fmt.Sprintf(`{"id": "g", "for_each": "lists.range(%d)", "steps": [%s]}`, n, numbered(`{"id": "s%d", "value": "item"}`, 100, ",")))
		}),
		exactly("days of sleep", 400, "400 days", func(n int) error { return limitsRun(p, fmt.Sprintf(`{"id": "a", "sleep": "%dh"}`, 24*n)) }),
		exactly("items", 100_000, "100000", func(n int) error {
			return limitsRun(p, fmt.Sprintf(`{"id": "a", "for_each": "lists.range(%d)", "value": "item"}`, n))
		}),
		exactly("concurrency", 64, "64", func(n int) error { return read("1", fmt.Sprintf(`, "for_each": "[1]", "concurrency": %d`, n)) }),
		{"MiB of values", 16, 140, "MiB", func(n int) error {
			return limitsRun(p, fmt.Sprintf(`{"id": "a", "for_each": "lists.range(%d)", "value": "'%s'"}`, n*512, strings.Repeat("x", 2*kiB)), `{"id": "b", "value": "size(steps.a)"}`)
		}},
		exactly("an expression", 4096, "4096", func(n int) error { return value(padded("'%s'", "x", n)) }),
		{"an expression's depth", 60, 65, "deep", func(n int) error { return value(nested("(", "1", ")", n)) }},
		{"an expression's cost", 800, 10_000, "too much work", func(n int) error {
			return value(fmt.Sprintf("size(lists.range(%d).filter(i, lists.range(%[1]d).exists(o, o == i)))", n))
		}},
		exactly("digits before the point", 400, "400", func(n int) error { return value(strings.Repeat("9", n) + " * 1") }),
		exactly("digits after the point", 400, "400", func(n int) error { return value("0." + strings.Repeat("9", n) + " * 1") }),
		exactly("a pattern", 1000, "1000", func(n int) error { return value("'a'.matches('" + strings.Repeat("a", n) + "')") }),
	}
}

// toolLimits offers a tool at each limit and one past it, before the service first lists them.
func toolLimits(s *rig.Service, call func(tool string) error) []statedLimit {
	offer := func(name string, limit int, refusal string, tool func(int) mcptest.Tool) statedLimit {
		for _, size := range []int{limit, limit + 1} {
			read := tool(size)
			read.Hints = mcptest.Read
			s.Ledger.Put(read)
		}
		return exactly(name, limit, refusal, func(n int) error { return call(tool(n).Name) })
	}
	return []statedLimit{
		offer("a tool's name", 128, "no tool named", func(n int) mcptest.Tool { return mcptest.Tool{Name: padded("get_%s", "x", n)} }),
		offer("a tool's schema", 512*kiB, "no tool named", func(n int) mcptest.Tool {
			return mcptest.Tool{Name: fmt.Sprint("get_wide_", n), Schema: padded(`{"description":"%s","type":"object"}`, "x", n)}
		}),
		offer("a schema's depth", 64, "no tool named", func(n int) mcptest.Tool {
			return mcptest.Tool{Name: fmt.Sprint("get_deep_", n), Schema: `{"type":"object","examples":` + nested("[", "1", "]", n-1) + `}`}
		}),
	}
}

func fileLimits(p rig.Person) []statedLimit {
	publish := func(text string) error {
		return limitsPost(p, "/api/admin/skills", text+"\ntools: [ledger.get_balance]")
	}
	upload := func(file string) error {
		return limitsCall(p, http.MethodPost, "/api/lists", tasks.Upload{File: []byte(file), Param: "rows", Plan: rig.Plan(`{"id": "a", "value": "params.rows"}`)})
	}
	table := func(rows, columns int) error {
		return upload(numbered("c%d", columns, ",") + strings.Repeat("\nx"+strings.Repeat(",x", columns-1), rows))
	}
	load := func(text string) error {
		_, err := config.Parse("agent.toml", []byte(text))
		return err
	}
	const model = "[llm]\nbase_url = \"http://127.0.0.1\"\nmodel = \"m\"\n"
	return []statedLimit{
		exactly("a skill's name", 56, "56", func(n int) error { return publish("description: d\nname: " + strings.Repeat("x", n)) }),
		exactly("a skill's description", 1000, "1000", func(n int) error { return publish("name: a\ndescription: " + strings.Repeat("x", n)) }),
		exactly("a skill's instructions", 32*kiB, "32", func(n int) error { return publish("name: b\ndescription: d\ninstructions: " + strings.Repeat("x", n)) }),
		exactly("a skill's file", 512*kiB, "512 KiB", func(n int) error {
			return limitsPost(p, "/api/admin/skills", padded("name: c\ndescription: d\ntools: [ledger.get_balance]\n#%s", "x", n))
		}),
		exactly("a list's file", 20*miB, "20 MiB", func(n int) error { return upload(padded("a,b\nx,%s", "x", n)) }),
		exactly("a list's rows", 100_000, "100", func(n int) error { return table(n, 2) }),
		exactly("a list's columns", 1000, "1000", func(n int) error { return table(1, n) }),
		exactly("thousands of cells", 4000, "cells", func(n int) error {
			return upload(numbered("c%d", 1000, ",") + "\nx" + strings.Repeat(",", 999) + strings.Repeat("\n"+strings.Repeat(",", 999), n-2))
		}),
		exactly("agent.toml", miB, "1 MiB", func(n int) error { return load(padded("#%s", "x", n)) }),
		exactly("its keys", 10_000, "10000", func(n int) error { return load(model + "[llm.extra_body]\n" + numbered("k%d = 1", n-4, "\n")) }),
		exactly("a key", 512, "512", func(n int) error { return load(model + padded("llm.extra_body.%s", "x", n)[len("llm."):] + " = 1") }),
		exactly("a source's name", 64, "64", func(n int) error {
			return load("[[mcp_source]]\nurl = \"http://127.0.0.1\"\nname = \"" + strings.Repeat("x", n) + `"`)
		}),
	}
}
