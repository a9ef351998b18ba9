package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

type cell struct{ system, scenario string }

// results hold the trials of each case on each system.
type results map[cell][]trial

func (r results) add(system, scenario string, t trial) {
	r[cell{system, scenario}] = append(r[cell{system, scenario}], t)
}

// figures sum up trials. Times are in milliseconds, and Rate and CPU count units.
type figures struct {
	Tasks                  int
	Rate, Slowest, Fastest float64
	P50, P99               float64
	ModelCalls, CPU, MB    float64
}

// of is false if the case was not run on the system.
func (r results) of(system, name string) (figures, bool) {
	trials := r[cell{system, name}]
	if len(trials) == 0 {
		return figures{}, false
	}
	return summarise(trials), true
}

// summarise takes medians over the trials, and percentiles over all their tasks.
func summarise(trials []trial) figures {
	var rates, times, cpu, memory []float64
	var calls int64
	for _, t := range trials {
		rates = append(rates, float64(t.units)/t.elapsed.Seconds())
		cpu = append(cpu, 1000*t.cpu.Seconds()/float64(t.units))
		memory = append(memory, float64(t.peakBytes)/1e6)
		calls += t.modelCalls
		for _, took := range t.times {
			times = append(times, 1000*took.Seconds())
		}
	}
	return figures{
		Tasks: len(times), Rate: quantile(rates, 0.5), Slowest: slices.Min(rates), Fastest: slices.Max(rates),
		P50: quantile(times, 0.5), P99: quantile(times, 0.99),
		ModelCalls: float64(calls) / float64(len(times)), CPU: quantile(cpu, 0.5), MB: quantile(memory, 0.5),
	}
}

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	place := q * float64(len(sorted)-1)
	below, above := sorted[int(place)], sorted[int(math.Ceil(place))]
	return below + (above-below)*(place-math.Floor(place))
}

func (f figures) String() string {
	return fmt.Sprintf("%6s/s  p50 %5s ms  p99 %5s ms  %.2f model calls  %5s ms CPU  %4.0f MB",
		short(f.Rate), short(f.P50), short(f.P99), f.ModelCalls, short(f.CPU), f.MB)
}

// short keeps about three digits.
func short(value float64) string {
	decimals := 0
	if value < 10 {
		decimals = 2
	} else if value < 100 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// ratios are above 1 where Countersign is ahead. One is left out unless all of its parts were run.
func (r results) ratios() map[string]float64 {
	ratios := map[string]float64{}
	for _, pair := range []cell{{"temporal", known}, {"langgraph", known}, {"dbos", known}, {"temporal", planned}, {"temporal", stepwise}, {"temporal", batch}} {
		mine, ranMine := r.of(ours, pair.scenario)
		theirs, ranTheirs := r.of(pair.system, caseFor(pair.system, pair.scenario))
		if ranMine && ranTheirs {
			ratios[pair.scenario+"_vs_"+pair.system] = mine.Rate / theirs.Rate
		}
	}
	var mine float64
	var peers []float64
	for _, s := range systems {
		switch f, ran := r.of(s.name, latency); {
		case !ran:
			return ratios
		case s.name == ours:
			mine = f.P50
		default:
			peers = append(peers, f.P50)
		}
	}
	ratios["known_latency_vs_best_peer"] = slices.Min(peers) / mine
	return ratios
}
