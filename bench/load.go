package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A job is one task, from its submission to its checked result.
type job func(context.Context) error

// A trial is one measured run of a case on a system.
type trial struct {
	// units are tasks, or a batch's lines.
	units        int
	times        []time.Duration
	elapsed, cpu time.Duration
	modelCalls   int64
	peakBytes    uint64
}

// load has each client do one job after another, at least one, and start none after the duration.
// It returns how long each job took.
func load(ctx context.Context, clients int, duration time.Duration, do job) ([]time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	times, deadline := make([][]time.Duration, clients), time.Now().Add(duration)
	for i := range times {
		group.Go(func() error {
			for len(times[i]) == 0 || time.Now().Before(deadline) {
				began := time.Now()
				if err := do(ctx); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(began))
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(times...), err
}

// measure runs a load from an idle system to an idle system, so that no trial pays for another's work.
func (d *driver) measure(ctx context.Context, clients int, duration time.Duration, do job) (t trial, err error) {
	cpuBefore, err := d.process.settle(ctx)
	if err != nil {
		return t, err
	}
	if err := d.process.resetPeak(); err != nil {
		return t, err
	}
	callsBefore, began := d.model.Calls.Load(), time.Now()
	if t.times, err = load(ctx, clients, duration, do); err != nil {
		return t, err
	}
	t.units, t.elapsed = len(t.times), time.Since(began)
	cpuAfter, err := d.process.settle(ctx)
	if err != nil {
		return t, err
	}
	t.cpu, t.modelCalls = cpuAfter-cpuBefore, d.model.Calls.Load()-callsBefore
	t.peakBytes, err = d.process.peakBytes()
	return t, err
}
