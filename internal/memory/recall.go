package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/internal/core"
	"countersign/internal/memoria"
	"countersign/internal/search"
	"countersign/internal/store"
)

const (
	// candidates is how many of the memories that share words with a query are ranked.
	candidates = 200
	// rest is how long Memoria is left alone after a failure, so that an outage slows one task and not all.
	rest       = 5 * time.Second
	outageNote = "Memoria cannot be reached, so only the notes that were written through Countersign were searched."
)

func (s *Service) recall(ctx context.Context, shelf store.Shelf, query string, limit int) (core.Recollection, error) {
	recalled := core.Recollection{Memories: []core.Memory{}}
	if query = strings.TrimSpace(query); query == "" {
		newest, err := s.store.Memories(ctx, shelf, store.Paging{Limit: limit})
		return core.Recollection{Memories: newest.Items}, err
	}
	hits, answered := s.searchMemoria(ctx, shelf, query, limit)
	if s.memoria != nil && !answered {
		recalled.Note = outageNote
	}
	local, err := s.store.MatchingMemories(ctx, shelf, query, search.Terms(query), answered, candidates)
	if err != nil {
		return recalled, err
	}
	for _, hit := range search.Rank(local, query, func(kept store.KeptMemory) string { return kept.Text }) {
		recalled.Memories = append(recalled.Memories, hit.Item.Memory)
	}
	remote, err := s.vouchFor(ctx, shelf, hits)
	for _, memory := range remote {
		if !slices.ContainsFunc(recalled.Memories, func(have core.Memory) bool { return have.Text == memory.Text && have.Shared == memory.Shared }) {
			recalled.Memories = append(recalled.Memories, memory)
		}
	}
	recalled.Memories = recalled.Memories[:min(len(recalled.Memories), limit)]
	return recalled, err
}

type hit struct {
	memoria.Hit
	shared bool
}

// searchMemoria returns the best hits first.
func (s *Service) searchMemoria(ctx context.Context, shelf store.Shelf, query string, limit int) (hits []hit, answered bool) {
	if until := s.restUntil.Load(); s.memoria == nil || until != nil && time.Now().Before(*until) {
		return nil, false
	}
	var found [2][]hit
	var both errgroup.Group
	for i, shared := range []bool{false, true} {
		both.Go(func() error {
			// Twice as many, as some may have been forgotten.
			hits, err := s.memoria.Search(ctx, remoteNamespace(shelf, shared), query, 2*limit)
			for _, each := range hits {
				found[i] = append(found[i], hit{each, shared})
			}
			return err
		})
	}
	if err := both.Wait(); err != nil {
		if ctx.Err() == nil {
			s.restUntil.Store(new(time.Now().Add(rest)))
			s.log.Warn("Memoria cannot be searched, so Countersign's own copy is", "error", err)
		}
		return nil, false
	}
	hits = slices.Concat(found[0], found[1])
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits, true
}

// vouchFor turns Memoria's hits into memories. It drops what was forgotten, and any private one that is not this user's.
func (s *Service) vouchFor(ctx context.Context, shelf store.Shelf, hits []hit) (memories []core.Memory, err error) {
	if len(hits) == 0 {
		return nil, nil
	}
	var digests, ids []string
	for _, each := range hits {
		digests, ids = append(digests, digestOf(each.Content)), append(ids, string(each.ID))
	}
	known, err := s.store.MemoriesLike(ctx, shelf, digests, ids)
	for i, each := range hits {
		at := slices.IndexFunc(known, func(kept store.KeptMemory) bool {
			return kept.Shared == each.shared && (kept.Digest == digests[i] || kept.RemoteID != "" && kept.RemoteID == ids[i])
		})
		switch {
		case at >= 0 && known[at].Text != "":
			memories = append(memories, known[at].Memory)
		case at < 0 && each.shared && !strings.HasPrefix(each.Content, tombstone):
			memories = append(memories, core.Memory{Text: core.Shorten(each.Content, 4*core.MaxMemory), Shared: true})
		}
	}
	return memories, err
}
