package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"countersign/internal/testkit/harnesstest"
)

// A row is a request with the one call that serves it.
type row struct {
	Request string
	Tool    string
	Args    map[string]any
}

func readRows(path string) (rows []row, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	for decoder.UseNumber(); decoder.More(); {
		var next row
		if err := decoder.Decode(&next); err != nil {
			return nil, fmt.Errorf("%s, row %d: %w", path, len(rows)+1, err)
		}
		rows = append(rows, next)
	}
	return rows, nil
}

func labelled(folder string, shuffles int, verbose bool) error {
	requests, err := readRows(filepath.Join(folder, "requests.jsonl"))
	if err != nil {
		return err
	}
	unrelated, err := readRows(filepath.Join(folder, "unrelated.jsonl"))
	if err != nil {
		return err
	}
	feed("labelled, tools that read", requests, unrelated, false, verbose)
	feed("labelled, tools that write", requests, unrelated, true, verbose)
	for seed := range uint64(max(shuffles, 0)) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
		feed(fmt.Sprint("labelled, tools that read, shuffle ", seed+1), requests, unrelated, false, verbose)
	}
	return nil
}

// feed replays each request that matches, and learns each other one from its label.
func feed(title string, requests, unrelated []row, writes, verbose bool) {
	site := harnesstest.New(func(string, map[string]any) any { return map[string]any{} }, func(string) bool { return writes })
	replays, wrong, matched := 0, 0, 0
	for _, request := range requests {
		task, replayed := site.Ask(request.Request, func(t *harnesstest.Task) { t.Call(request.Tool, request.Args) })
		if !replayed {
			continue
		}
		if replays++; len(task.Calls) != 1 || task.Calls[0].Tool != request.Tool || !maps.EqualFunc(task.Calls[0].Args, request.Args, alike) {
			if wrong++; verbose {
				fmt.Printf("  %s\n    labelled %v\n    replayed %v\n", request.Request, request.Args, task.Made())
			}
		}
	}
	for _, request := range unrelated {
		if len(site.Active.Readings(request.Request, site.Memory.Vocabulary())) > 0 {
			matched++
		}
	}
	fmt.Printf("%s: %d of %d replayed (%.1f%%), %d wrongly (%.2f%%); %d of %d unrelated matched\n",
		title, replays, len(requests), percent(replays, len(requests)), wrong, percent(wrong, replays), matched, len(unrelated))
}

// alike ignores case and final punctuation.
func alike(a, b any) bool {
	trim := func(value any) string { return strings.TrimRight(fmt.Sprint(value), ".!? ") }
	return strings.EqualFold(trim(a), trim(b))
}
