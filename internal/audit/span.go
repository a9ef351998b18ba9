package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
)

// maxNamed is how many events a message names.
const maxNamed = 10

// A span is a range of ids, with what is found there.
type span struct {
	first, last int64
	// seal is nil where none covers the ids. Then only stamps vouch for the events.
	seal *seal
	// pending is true after the newest seal, where events still arrive.
	pending bool

	count int64
	hash  hash.Hash
	// unstamped are the first of the events whose stamps are wrong, and wrong is a digest of all.
	unstamped []int64
	wrong     string
}

func sealedSpan(by *seal) *span { return &span{first: by.First, last: by.Last, seal: by} }

// spanAfter holds the events that no seal has reached.
func spanAfter(newest *seal) *span {
	pending := &span{first: math.MinInt64, last: math.MaxInt64, pending: true}
	if newest != nil {
		pending.first = newest.Last + 1
	}
	return pending
}

// examine reads spans that adjoin, lowest first, in one query. It tells visit of each event, and
// whether that is genuine if the span turns out whole.
func examine(ctx context.Context, db store.Reader, keys *keyring, spans []*span, visit func(row store.AuditRow, genuine bool) error) error {
	for _, each := range spans {
		each.hash = sha256.New()
	}
	return db.EachAudit(ctx, spans[0].first, spans[len(spans)-1].last, math.MaxInt64, func(row store.AuditRow) error {
		for row.ID > spans[0].last {
			spans = spans[1:]
		}
		within, digest := spans[0], row.Digest()
		within.hash.Write(digest)
		within.count++
		genuine := keys.stamped(digest, row.Stamp)
		if !genuine {
			within.wrong = core.Digest(within.wrong, string(digest))
			if len(within.unstamped) <= maxNamed {
				within.unstamped = append(within.unstamped, row.ID)
			}
		}
		if within.seal != nil {
			// The seal outranks the stamp, whose key may be lost by now.
			genuine = !slices.Contains(within.seal.Forged, row.ID)
		}
		return visit(row, genuine)
	})
}

// judge notes how an examined span differs from its seal.
func (s *span) judge(found *problems) {
	digest := hex.EncodeToString(s.hash.Sum(nil))
	if s.seal == nil {
		if s.wrong != "" {
			found.add(EventsForged, s.wrong, "not as Countersign wrote them, and not sealed: %s", named(s.unstamped))
		}
		if !s.pending && s.count > 0 {
			found.add(SealMissing, digest, "no seal covers %s before event %d", core.Count(int(s.count), "event"), s.last+1)
		}
		return
	}
	if len(s.seal.Forged) > 0 {
		found.add(EventsForged, s.seal.Digest, "inserted or edited before seal %d, which disowns them: %s", s.seal.N, named(s.seal.Forged))
	}
	if digest == s.seal.Digest {
		return
	}
	how := "were edited or reordered"
	if s.count != s.seal.Count {
		how = fmt.Sprintf("were %d, and are now %d", s.seal.Count, s.count)
	}
	if len(s.unstamped) > 0 {
		how += "; not as Countersign wrote them: " + named(s.unstamped)
	}
	found.add(EventsChanged, digest, "the events under seal %d (%s) %s", s.seal.N, eventRange(s.first, s.last), how)
}

func named(ids []int64) string {
	var names []string
	for _, id := range ids[:min(len(ids), maxNamed)] {
		names = append(names, fmt.Sprint("event ", id))
	}
	if len(ids) > maxNamed {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}
