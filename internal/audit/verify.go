package audit

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// LogReport is the outcome of verifying the whole log.
type LogReport struct {
	OK       bool         `json:"ok" doc:"Whether the log has no problem that is not acknowledged."`
	At       time.Time    `json:"at"`
	Events   int64        `json:"events"`
	Pending  int64        `json:"pending" doc:"How many of the events are not sealed yet. Only their stamps were checked."`
	Seals    int64        `json:"seals"`
	Head     string       `json:"head" doc:"The digest of the newest seal."`
	Key      SigningKey   `json:"key" doc:"The key that signs."`
	Problems []LogProblem `json:"problems"`
}

// Verify seals what is pending, and checks every event and seal. One verification runs at a
// time, and all who arrive during it share the next.
func (l *Log) Verify(ctx context.Context) (LogReport, error) {
	asked := time.Now()
	if err := l.verifying.Acquire(ctx, 1); err != nil {
		return LogReport{}, err
	}
	defer l.verifying.Release(1)
	if l.verified.At.After(asked) {
		return l.verified, nil
	}
	v := &verification{report: LogReport{At: time.Now()}, policies: map[string]bool{}}
	if err := l.inspect(ctx, func(log *inspection) error { return v.run(ctx, log) }); err != nil {
		return LogReport{}, err
	}
	l.verified = v.report
	return v.report, nil
}

// An inspection is a look at the log at one moment.
type inspection struct {
	chain
	// keyFault says why the key file could not be read again.
	keyFault error
}

func (l *Log) inspect(ctx context.Context, look func(*inspection) error) error {
	l.sealPending(ctx)
	// The head is read before the moment, so that the database must hold it, and the keys after.
	head := l.head.Load()
	return l.store.AtOneMoment(ctx, func(db store.Reader) error {
		log := &inspection{keyFault: l.reloadKeys()}
		log.chain = chain{db: db, keys: l.keys.Load(), problems: &problems{}}
		if lost, err := lostHead(ctx, db, head); err != nil {
			return err
		} else if lost != "" {
			log.problems.add(LogCut, linkTo(*head), "the log was cut short or restored to an earlier point: %s is gone", lost)
		}
		return look(log)
	})
}

type verification struct {
	*inspection
	report   LogReport
	index    *store.IndexCheck
	policies map[string]bool
}

func (v *verification) run(ctx context.Context, log *inspection) (err error) {
	v.inspection, v.report.Key = log, keyOf(log.keys.signer())
	if v.index, err = v.db.NewIndexCheck(ctx); err != nil {
		return err
	}
	if err := v.checkEvents(ctx); err != nil {
		return err
	}
	for _, digest := range slices.Sorted(maps.Keys(v.policies)) {
		text, err := v.db.PolicyText(ctx, digest)
		if err != nil {
			return err
		}
		checkPolicy(v.problems, digest, text)
	}
	if v.report.Problems, err = v.problems.explained(ctx, v.db, v.keys); err != nil {
		return err
	}
	// These two can be put right, so no acknowledgement excuses them. Changed events upset the index as well.
	if allAcknowledged(v.report.Problems) {
		if agrees, err := v.index.Agrees(ctx, v.db); err != nil {
			return err
		} else if !agrees {
			v.report.Problems = append(v.report.Problems,
				newProblem(IndexChanged, "", "the search index was changed, so a search may miss events; acknowledging this builds it anew"))
		}
	}
	if v.keyFault != nil {
		v.report.Problems = append(v.report.Problems, newProblem(KeyMissing, "", "%v; put the file back before the service restarts", v.keyFault))
	}
	v.report.OK = allAcknowledged(v.report.Problems)
	return nil
}

// checkEvents divides all ids into spans, from the newest down, and examines many at a time.
func (v *verification) checkEvents(ctx context.Context) error {
	current, err := v.next(ctx)
	if err != nil {
		return err
	}
	if current != nil {
		v.report.Head = linkTo(current.stored)
	}
	pending := spanAfter(current)
	spans := []*span{pending}
	for current != nil {
		if v.report.Seals++; len(spans) >= maxSealPage {
			if err := v.checkSpans(ctx, spans); err != nil {
				return err
			}
			spans = nil
		}
		spans = append(spans, sealedSpan(current))
		uncovered := &span{first: math.MinInt64, last: current.First - 1}
		if current, err = v.next(ctx); err != nil {
			return err
		} else if current != nil {
			uncovered.first = current.Last + 1
		}
		if uncovered.first <= uncovered.last {
			spans = append(spans, uncovered)
		}
	}
	err = v.checkSpans(ctx, spans)
	v.report.Pending = pending.count
	return err
}

func (v *verification) checkSpans(ctx context.Context, spans []*span) error {
	slices.Reverse(spans)
	err := examine(ctx, v.db, v.keys, spans, func(row store.AuditRow, genuine bool) error {
		v.report.Events++
		v.index.Add(row)
		if genuine && row.Policy != "" {
			v.policies[row.Policy] = true
		}
		return nil
	})
	for _, each := range slices.Backward(spans) {
		each.judge(v.problems)
	}
	return err
}

func checkPolicy(found *problems, digest, text string) {
	if actual := core.Digest(text); actual != digest {
		found.add(PolicyChanged, actual, "the text of policy %.64q was edited or removed", digest)
	}
}
