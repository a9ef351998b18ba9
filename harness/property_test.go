package harness_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/testkit/harnesstest"
)

// randomJob makes a job of up to four steps. Each argument comes from the request, an earlier
// result, the item of a loop, the clock, the caller or nowhere, and small ranges make them coincide.
func randomJob(r *rand.Rand) func(t *task, values []any) {
	type step struct {
		tool    string
		sources []int
		loop    int
	}
	steps := []step{{tool: "get_0", sources: []int{0, 1}}}
	for n := range r.IntN(4) {
		next := step{tool: fmt.Sprint([]string{"get_", "put_"}[r.IntN(2)], n+1), loop: r.IntN(4)}
		for range 1 + r.IntN(3) {
			next.sources = append(next.sources, r.IntN(8))
		}
		steps = append(steps, next)
	}
	return func(t *task, values []any) {
		var last args
		for _, s := range steps {
			items, before := []any{nil}, last
			if s.loop >= 2 {
				items = slices.DeleteFunc(slices.Clone(before["rows"].([]any)), func(row any) bool { return s.loop == 3 && row.(args)["status"] != "open" })
			}
			for _, item := range items {
				a := args{}
				for i, source := range s.sources {
					a[fmt.Sprint("a", i)] = []any{values[0], values[1], before["ref"], before["total"], t.User, t.At.Format("2006-01-02"), "fixed", true}[source]
				}
				if row, loops := item.(args); loops {
					a["line"] = args{"id": row["id"], "amount": row["amount"]}
				}
				if result := t.Call(s.tool, a); item == nil {
					last = result
				}
			}
		}
	}
}

func randomTool(name string, a args) any {
	r := rand.New(rand.NewChaCha8([32]byte([]byte(core.Fingerprint(name, a)))))
	rows := []args{}
	for i := range 1 + r.IntN(3) {
		rows = append(rows, args{"id": fmt.Sprint("R-", r.IntN(999), i), "amount": json.Number(fmt.Sprint(r.IntN(99), ".50")), "status": []string{"open", "paid"}[min(i, r.IntN(2))]})
	}
	return args{"ref": fmt.Sprint("X-", r.IntN(40)), "total": 500 + r.IntN(40), "flag": r.IntN(8) > 0, "rows": rows}
}

func TestASkillReproducesItsExamplesAndNeverErrs(t *testing.T) {
	reproduced, fresh := 0, 0
	const seeds, examples = 60, 8
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		site := harnesstest.New(randomTool, func(tool string) bool { return tool[0] == 'p' })
		job, users, start := randomJob(r), 1+r.IntN(2), site.Now
		serve := func(users, days int) *task {
			site.User, site.Now = fmt.Sprint("user", r.IntN(users)), start.AddDate(0, 0, r.IntN(days))
			values := []any{fmt.Sprint("INV-", r.IntN(9999)), json.Number(fmt.Sprint(1+r.IntN(400), ".25"))}
			served := site.Begin(fmt.Sprintf("Process %v for %v", values...))
			job(served, values)
			return served
		}
		var taught []*task
		for range examples {
			taught = append(taught, serve(users, 1+int(seed%3)))
			site.Learn(taught[len(taught)-1])
		}
		for _, example := range taught {
			site.User, site.Now = example.User, example.At
			replay, err := site.Replay(example.Request)
			require.NotNil(t, replay, "seed %d: %v", seed, example.Made())
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, example.Made(), replay.Made(), "seed %d", seed)
			reproduced++
		}
		for range examples {
			truth := serve(3, 40)
			replay, err := site.Replay(truth.Request)
			if require.Subset(t, truth.Made(), replay.Made(), "seed %d", seed); err == nil {
				require.Equal(t, truth.Made(), replay.Made(), "seed %d", seed)
				fresh++
			}
		}
	}
	assert.Equal(t, seeds*examples, reproduced)
	assert.Greater(t, fresh, seeds*examples/4, "most of the rest hand over, as they bring a new user or day")
}

func TestOfficeWorkIsReplayedRightlyAcrossRestarts(t *testing.T) {
	r, site, records := rand.New(rand.NewPCG(7, 7)), harnesstest.Office(), map[string]json.RawMessage{}
	replayed := map[int]bool{}
	for n := range 1200 {
		if n%100 == 0 {
			maps.Copy(records, site.Memory.Flush())
			maps.DeleteFunc(records, func(_ string, record json.RawMessage) bool { return record == nil })
			var err error
			site.Memory, err = harness.Restore(records)
			require.NoError(t, err)
		}
		site.User, site.Now = fmt.Sprint("user", r.IntN(3)), site.Now.Add(3.6e12)
		which := r.IntN(len(harnesstest.Jobs))
		job := harnesstest.Jobs[which]
		miss := job.NearMiss(r)
		require.Empty(t, site.Active.Readings(miss, site.Memory.Vocabulary()), miss)

		request, model := job.Request(r, r.IntN(len(job.Phrasings)))
		truth := site.Begin(request)
		model(truth)
		done, replay := site.Ask(request, model)
		require.Equal(t, truth.Made(), done.Made(), request)
		replayed[which] = replayed[which] || replay
	}
	for which, job := range harnesstest.Jobs {
		assert.True(t, replayed[which], job.Phrasings[0])
	}
}
