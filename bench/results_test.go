package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func steady(tasks int, each time.Duration) trial {
	return trial{units: tasks, elapsed: time.Second, times: []time.Duration{each}}
}

func TestRatiosComeFromMedians(t *testing.T) {
	found := results{
		{ours, known}:           {steady(900, 1), steady(100, 1), steady(120, 1)},
		{ours, planned}:         {steady(40, 1)},
		{ours, stepwise}:        {steady(10, 1), steady(20, 1)},
		{ours, batch}:           {steady(700, 1)},
		{ours, latency}:         {steady(1, 20*time.Millisecond)},
		{"temporal", stepwise}:  {steady(10, 1)},
		{"temporal", batch}:     {steady(100, 1)},
		{"temporal", latency}:   {steady(1, 3*time.Second)},
		{"langgraph", stepwise}: {steady(40, 1)},
		{"langgraph", latency}:  {steady(1, 2*time.Second)},
		{"dbos", stepwise}:      {steady(240, 1)},
		{"dbos", latency}:       {steady(1, 4*time.Second)},
	}
	assert.Equal(t, map[string]float64{
		"known_vs_temporal": 12, "known_vs_langgraph": 3, "known_vs_dbos": 0.5, "known_latency_vs_best_peer": 100,
		"planned_vs_temporal": 4, "stepwise_vs_temporal": 1.5, "batch_vs_temporal": 7,
	}, found.ratios())

	delete(found, cell{"langgraph", latency})
	assert.NotContains(t, found.ratios(), "known_latency_vs_best_peer", "the best peer may be the one that did not run")
}
