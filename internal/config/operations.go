package config

import (
	"cmp"
	"time"

	"countersign/internal/core"
)

// Limits bound what a process takes on. Past them it answers 429 or 503.
type Limits struct {
	Requests     int `toml:"requests"`
	BodiesMB     int `toml:"bodies_mb"`
	RunningTasks int `toml:"running_tasks"`
	FreeDiskMB   int `toml:"free_disk_mb"`
}

// Retention says how long what has ended is kept. Zero is for ever.
type Retention struct {
	Tasks         core.Duration `toml:"tasks"`
	Conversations core.Duration `toml:"conversations"`
}

// Tracing names an OpenTelemetry collector. Without an endpoint, nothing is traced.
type Tracing struct {
	Endpoint string   `toml:"endpoint"`
	Sample   *float64 `toml:"sample"`
}

const (
	// leastRetention is how far back a request looks for the same call in another task.
	leastRetention = 24 * time.Hour
	// leastBodiesMB is the largest body that a route takes.
	leastBodiesMB = core.MaxListBody >> 20
)

func (r *reader) checkOperations() {
	c := r.config
	r.checkPositive("limits.requests", c.Limits.Requests)
	r.checkPositive("limits.running_tasks", c.Limits.RunningTasks)
	r.checkPositive("limits.free_disk_mb", c.Limits.FreeDiskMB)
	r.require(c.Limits.BodiesMB >= leastBodiesMB || !r.doc.has("limits.bodies_mb"), "limits.bodies_mb", "must be %d or more, as one body may be that large", leastBodiesMB)
	for key, age := range map[string]core.Duration{"retention.tasks": c.Retention.Tasks, "retention.conversations": c.Retention.Conversations} {
		r.require(age.Duration == 0 || age.Duration >= leastRetention, key, `must be "24h" or more; leave it out to keep all`)
	}
	if r.doc.has("tracing") {
		r.checkHTTPURL("tracing.endpoint", c.Tracing.Endpoint)
	}
	if sample := c.Tracing.Sample; sample != nil {
		r.require(*sample >= 0 && *sample <= 1, "tracing.sample", "must be from 0 to 1")
	}
}

func (c *Config) fillOperations() {
	limits := &c.Limits
	limits.Requests = cmp.Or(limits.Requests, 10_000)
	limits.BodiesMB = cmp.Or(limits.BodiesMB, 128)
	limits.RunningTasks = cmp.Or(limits.RunningTasks, 10_000)
	limits.FreeDiskMB = cmp.Or(limits.FreeDiskMB, 256)
	c.Tracing.Sample = cmp.Or(c.Tracing.Sample, new(1.0))
}
