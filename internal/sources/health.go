package sources

import (
	"sync"

	"countersign/internal/core"
)

// failuresToGoOut is how many transport failures in a row take a source out.
const failuresToGoOut = 3

// healthRecord counts a source's failures and reports each flip.
type healthRecord struct {
	onFlip func(core.SourceHealth)

	mu      sync.Mutex
	current core.SourceHealth
	// reported closes when the latest flip has been reported.
	reported chan struct{}
}

func (r *healthRecord) get() core.SourceHealth {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

func (r *healthRecord) succeed() {
	r.update(func(h *core.SourceHealth) { h.ConsecutiveFailures, h.LastError = 0, "" })
}

func (r *healthRecord) fail(message string) {
	r.update(func(h *core.SourceHealth) { h.ConsecutiveFailures, h.LastError = h.ConsecutiveFailures+1, message })
}

func (r *healthRecord) update(change func(*core.SourceHealth)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.current)
	out := r.current.ConsecutiveFailures >= failuresToGoOut
	if out == r.current.Unhealthy {
		return
	}
	r.current.Unhealthy = out
	// Reports queue behind one another, so that a slow listener holds up no call.
	flipped, earlier, done := r.current, r.reported, make(chan struct{})
	r.reported = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		r.onFlip(flipped)
	}()
}

func (r *healthRecord) waitForReports() {
	r.mu.Lock()
	latest := r.reported
	r.mu.Unlock()
	if latest != nil {
		<-latest
	}
}
