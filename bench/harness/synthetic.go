package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"countersign/internal/testkit/harnesstest"
)

const (
	streamLength = 10_000
	warmUp       = 2000
)

// A stream is recurring requests from five people, a hundred a day. A tenth are near misses.
type stream struct {
	*harnesstest.Site
	random *rand.Rand
}

func newStream() stream { return stream{harnesstest.Office(), rand.New(rand.NewPCG(1, 1))} }

// next returns a request and what a model does for it, which for a near miss is to answer in words.
func (s stream) next() (request string, model func(*harnesstest.Task), nearMiss bool) {
	s.Now, s.User = s.Now.Add(24*time.Hour/100), []string{"alice", "bob", "carol", "dan", "erin"}[s.random.IntN(5)]
	job := harnesstest.Jobs[s.random.IntN(len(harnesstest.Jobs))]
	if s.random.IntN(10) == 0 {
		return job.NearMiss(s.random), func(*harnesstest.Task) {}, true
	}
	request, model = job.Request(s.random, s.random.IntN(len(job.Phrasings)))
	return request, model, false
}

func synthetic(verbose bool) {
	s := newStream()
	var repeats, replays, allReplays, wrong, nearMisses, matched int
	for n := range streamLength {
		request, model, nearMiss := s.next()
		if nearMiss {
			nearMisses++
			if len(s.Active.Readings(request, s.Memory.Vocabulary())) > 0 {
				matched++
				fmt.Println("  near miss matched:", request)
			}
		}
		task, replayed := s.Ask(request, model)
		if replayed {
			truth := s.Begin(request)
			model(truth)
			if allReplays++; !slices.Equal(task.Made(), truth.Made()) {
				wrong++
				fmt.Printf("  %s\n    wanted %v\n    replayed %v\n", request, truth.Made(), task.Made())
			}
		}
		if n >= warmUp && !nearMiss {
			if repeats++; replayed {
				replays++
			} else if verbose {
				fmt.Printf("  needed the model (handed over: %t): %s\n", task.HandedOver, request)
			}
		}
	}
	fmt.Printf("synthetic: after %d requests, %d of %d repeats needed no model (%.1f%%); in all, %d of %d replays were wrong, and %d of %d near misses matched\n",
		warmUp, replays, repeats, percent(replays, repeats), wrong, allReplays, matched, nearMisses)
}
