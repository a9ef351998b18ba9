package main

import (
	"context"
	"time"

	"countersign/internal/core"
)

// A scenario is one case of the benchmark.
type scenario struct {
	name string
	run  func(context.Context, *driver) (trial, error)
}

// The cases' names.
const (
	stepwise = "stepwise"
	planned  = "planned"
	batch    = "batch"
	known    = "known"
	latency  = "latency"
)

const slowModel = 500 * time.Millisecond

// scenarios run in this order. The job writes, so what Countersign learns from the first two stays a draft
// until teach has it activated.
var scenarios = []scenario{
	{stepwise, func(ctx context.Context, d *driver) (trial, error) {
		return d.throughput(ctx, d.booking(core.RouteModel))
	}},
	{planned, func(ctx context.Context, d *driver) (trial, error) {
		d.model.Plans.Store(true)
		defer d.model.Plans.Store(false)
		return d.throughput(ctx, d.booking(core.RouteModel))
	}},
	{batch, func(ctx context.Context, d *driver) (trial, error) {
		if err := d.paymentRun(min(d.lines, 100))(ctx); err != nil {
			return trial{}, err
		}
		measured, err := d.measure(ctx, 1, 0, d.paymentRun(d.lines))
		measured.units = d.lines
		return measured, err
	}},
	{known, func(ctx context.Context, d *driver) (trial, error) {
		if err := d.teach(ctx); err != nil {
			return trial{}, err
		}
		return d.throughput(ctx, d.booking(core.RouteSkill))
	}},
	{latency, func(ctx context.Context, d *driver) (trial, error) {
		if err := d.teach(ctx); err != nil {
			return trial{}, err
		}
		if _, err := load(ctx, 1, d.warmUp/4, d.booking(core.RouteSkill)); err != nil {
			return trial{}, err
		}
		d.model.Delay.Store(int64(slowModel))
		defer d.model.Delay.Store(0)
		// With no queue the times hardly vary, so half as long is enough.
		return d.measure(ctx, 1, d.duration/2, d.booking(core.RouteSkill))
	}},
}

// caseFor is the case that stands for the named one on a system. The peers neither learn nor plan: they go call by call.
func caseFor(system, name string) string {
	if system != ours && (name == known || name == planned) {
		return stepwise
	}
	return name
}

func (d *driver) throughput(ctx context.Context, do job) (trial, error) {
	warmUp := d.warmUp
	if d.jit {
		warmUp *= 5
	}
	if _, err := load(ctx, d.clients, warmUp, do); err != nil {
		return trial{}, err
	}
	return d.measure(ctx, d.clients, d.duration, do)
}
