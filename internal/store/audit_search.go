package store

import (
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const (
	// searchWindow is how many blocks of the index are read at once.
	searchWindow = 128
	// minCandidates is how many ids are worth a query.
	minCandidates = 256
	// maxPageBytes ends a page of large events early.
	maxPageBytes = 32 << 20
)

// AuditFilter narrows the audit log. Empty fields match all, except Within.
type AuditFilter struct {
	// Within are the namespaces at or below which events may be seen.
	Within                             []core.Namespace
	TaskID, Actor, Action, Tool, Value string
	// Since is inclusive and Until is not.
	Since, Until *time.Time
}

// demands returns lists of terms. A matching event has a term from each.
func (f AuditFilter) demands() (demands [][]term) {
	for field, text := range map[string]string{"task": f.TaskID, "actor": f.Actor, "action": f.Action, "tool": f.Tool} {
		if text != "" {
			demands = append(demands, []term{termOf(field, text)})
		}
	}
	if f.Value != "" {
		demands = append(demands, []term{valueTerm(f.Value)})
	}
	if !slices.Contains(f.Within, core.Everywhere) {
		demands = append(demands, column(f.Within, func(namespace core.Namespace) term { return termOf("namespace", string(namespace)) }))
	}
	return demands
}

// auditSearch collects one page.
type auditSearch struct {
	Reader
	filter AuditFilter
	limit  int
	// last is the highest id that the page may hold.
	last  int64
	rows  []AuditRow
	bytes int
}

// errPageFull ends a search that has found an event for the next page.
var errPageFull = errors.New("the page is full")

// SearchAudit lists the events that match, newest first.
func (r Reader) SearchAudit(ctx context.Context, filter AuditFilter, paging Paging) (core.Page[AuditRow], error) {
	shown, err := paging.Number(math.MaxInt64, 64)
	if err != nil {
		return core.Page[AuditRow]{}, err
	}
	search := &auditSearch{Reader: r, filter: filter, limit: paging.Limit, last: shown - 1}
	err = search.collect(ctx)
	if errors.Is(err, errPageFull) {
		return core.Page[AuditRow]{Items: search.rows, Next: new(strconv.FormatInt(search.rows[len(search.rows)-1].ID, 10))}, nil
	}
	return core.Page[AuditRow]{Items: search.rows}, err
}

// collect reads the few events that are not indexed yet, and then the blocks from the newest down.
func (s *auditSearch) collect(ctx context.Context) error {
	unindexed, err := s.firstUnindexed(ctx)
	if err != nil {
		return err
	}
	if err := s.take(ctx, `id BETWEEN $10 AND $11`, unindexed, s.last); err != nil {
		return err
	}
	for below := min(unindexed/blockSize, s.last/blockSize+1); ; {
		blocks, err := many(ctx, s.Reader, pgx.RowTo[int64], `SELECT block FROM audit_blocks
			WHERE block < $1 AND latest >= coalesce($2::timestamptz, '-infinity') AND earliest < coalesce($3::timestamptz, 'infinity')
			ORDER BY block DESC LIMIT $4`, below, s.filter.Since, s.filter.Until, searchWindow)
		if err != nil || len(blocks) == 0 {
			return err
		}
		if err := s.takeBlocks(ctx, blocks); err != nil {
			return err
		}
		below = blocks[len(blocks)-1]
	}
}

func (s *auditSearch) takeBlocks(ctx context.Context, blocks []int64) error {
	matches, err := s.matches(ctx, blocks)
	if err != nil {
		return err
	}
	var ids []int64
	for i, block := range blocks {
		for bit := min(matches[i].BitLen(), blockSize) - 1; bit >= 0; bit-- {
			if id := block*blockSize + int64(bit); matches[i].Bit(bit) == 1 && id <= s.last {
				ids = append(ids, id)
			}
		}
		if len(ids) >= minCandidates || len(ids) > 0 && i == len(blocks)-1 {
			if err := s.take(ctx, `id = ANY ($10)`, ids); err != nil {
				return err
			}
			ids = nil
		}
	}
	return nil
}

// matches returns, for each of blocks, a bit for every id that meets all demands.
func (s *auditSearch) matches(ctx context.Context, blocks []int64) ([]*big.Int, error) {
	matches := column(blocks, func(int64) *big.Int {
		return big.NewInt(0).Sub(new(big.Int).Lsh(big.NewInt(1), blockSize), big.NewInt(1))
	})
	for _, terms := range s.filter.demands() {
		met := make([]big.Int, len(blocks))
		var block int64
		var set []byte
		err := each(ctx, s.Reader, []any{&block, &set}, func() error {
			if i := slices.Index(blocks, block); i >= 0 {
				met[i].Or(&met[i], new(big.Int).SetBytes(set))
			}
			return nil
		}, `SELECT block, bits FROM unnest($1::bigint[]) wanted,
			LATERAL (SELECT block, bits FROM audit_index WHERE term = wanted AND block BETWEEN $2 AND $3 OFFSET 0) found`,
			terms, blocks[len(blocks)-1], blocks[0])
		if err != nil {
			return nil, err
		}
		for i := range matches {
			matches[i].And(matches[i], &met[i])
		}
	}
	return matches, nil
}

// take adds the matching events among some ids to the page.
func (s *auditSearch) take(ctx context.Context, among string, ids ...any) error {
	f, value := s.filter, packTerms()
	if f.Value != "" {
		value = packTerms(valueTerm(f.Value))
	}
	return s.eachAudit(ctx, func(row AuditRow) error {
		if len(s.rows) == s.limit || s.bytes > maxPageBytes {
			return errPageFull
		}
		s.rows, s.bytes = append(s.rows, row), s.bytes+len(row.Detail)
		return nil
	}, `WHERE `+among+` AND $1 IN ('', task_id) AND $2 IN ('', actor) AND $3 IN ('', action)
		AND $4 IN ('', tool, substr(tool, strpos(tool, '.') + 1)) AND position($5::bytea IN terms) > 0
		AND ($6::timestamptz IS NULL OR at >= $6) AND ($7::timestamptz IS NULL OR at < $7) AND covers($8, namespace)
		ORDER BY id DESC LIMIT $9`,
		append([]any{f.TaskID, f.Actor, f.Action, f.Tool, value, f.Since, f.Until, f.Within, s.limit + 1 - len(s.rows)}, ids...)...)
}
