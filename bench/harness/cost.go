package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"countersign/harness"
	"countersign/internal/core"
)

// matching times requests against 10,000 phrasings that are made of the same few words, so that they share beginnings.
func matching() {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("show pay the invoice of for to from account vendor open list send move all balance entry host close report")
	some := func() string {
		return words[random.IntN(len(words))] + " " + words[random.IntN(len(words))]
	}
	var matcher harness.Matcher
	var requests []string
	for n := range 1000 {
		skill := core.Skill{Name: fmt.Sprint("skill-", n), Params: []byte(`{"id": {"type": "string", "pattern": "INV-[0-9]+"}, "amount": {"type": "number"}}`)}
		for range 10 {
			phrasing := some() + " {id} " + some() + " {amount} " + some()
			skill.Phrasings = append(skill.Phrasings, phrasing)
			requests = append(requests, strings.NewReplacer("{id}", "INV-1004", "{amount}", "1,204.50").Replace(phrasing))
		}
		compiled, err := harness.Compile(skill, false)
		if err != nil {
			panic(err)
		}
		matcher.Put(skill.Name, compiled)
	}
	measure := func(title string, request func(n int) string) {
		times, matched := make([]time.Duration, len(requests)), 0
		for n := range times {
			text, began := request(n), time.Now()
			matched += min(len(matcher.Readings(text, &harness.Vocabulary{})), 1)
			times[n] = time.Since(began)
		}
		slices.Sort(times)
		fmt.Printf("matching against %d phrasings, %s: median %v, 99th percentile %v; %d matched\n", len(requests), title, times[len(times)/2], times[len(times)*99/100], matched)
	}
	measure("requests that fit", func(n int) string { return requests[n] })
	measure("120 words that do not", func(n int) string { return strings.Repeat(requests[n]+" ", 15) })
}

// learning has a model serve every request, the dearest case, and makes a fifth of them one-offs that each start a job.
func learning() {
	const block = 20_000
	s, stored := newStream(), map[string]int{}
	for end := block; end <= 6*block; end += block {
		var times []time.Duration
		for n := range block {
			request, model, _ := s.next()
			task := s.Begin(request)
			if n%5 == 0 {
				task.Request = "Deal with " + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(end+n))
				task.Call(fmt.Sprint("misc.tool", n%499), map[string]any{"note": fmt.Sprint("note ", end+n)})
			} else {
				model(task)
			}
			began := time.Now()
			s.Learn(task)
			for key, record := range s.Memory.Flush() {
				stored[key] = len(record)
			}
			times = append(times, time.Since(began))
		}
		size := 0
		for _, bytes := range stored {
			size += bytes
		}
		slices.Sort(times)
		fmt.Printf("learning, up to task %d: median %v, 90th percentile %v; %d KiB kept\n", end, times[block/2], times[block*9/10], size>>10)
	}
}
