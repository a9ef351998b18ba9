package store

import (
	"context"
	"hash/maphash"
	"maps"
	"math/big"
	"math/bits"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// blockSize is how many ids a row of the search index spans.
const blockSize = 1024

// firstUnindexed is the id from which on no event is in the search index.
func (r Reader) firstUnindexed(ctx context.Context) (int64, error) {
	blocks, err := one(ctx, r, pgx.RowTo[int64], `SELECT coalesce(max(block) + 1, 0) FROM audit_blocks`)
	return blocks * blockSize, err
}

// IndexAuditBlock adds the next block to the search index, if none of its ids is past sealed.
// It reports whether it did. Call it in AsSealer.
func (tx *Tx) IndexAuditBlock(ctx context.Context, sealed int64) (bool, error) {
	first, err := tx.firstUnindexed(ctx)
	if err != nil {
		return false, err
	}
	next, err := one(ctx, tx.Reader, pgx.RowTo[int64], `SELECT coalesce((SELECT min(id) FROM audit WHERE id >= $1), -1)`, first)
	block := next / blockSize
	if err != nil || next < 0 || block >= (sealed+1)/blockSize {
		return false, err
	}
	having := map[term]*big.Int{}
	var times []time.Time
	err = tx.EachAudit(ctx, next, (block+1)*blockSize-1, blockSize, func(row AuditRow) error {
		times = append(times, row.At)
		for _, found := range row.terms() {
			if having[found] == nil {
				having[found] = new(big.Int)
			}
			having[found].SetBit(having[found], int(row.ID%blockSize), 1)
		}
		return nil
	})
	if err != nil || len(times) == 0 {
		return false, err
	}
	terms := slices.Sorted(maps.Keys(having))
	tx.exec(`INSERT INTO audit_blocks VALUES ($1, $2, $3)`, block, slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare))
	tx.exec(`INSERT INTO audit_index SELECT term, $1, bits FROM unnest($2::bigint[], $3::bytea[]) AS i (term, bits)
		ON CONFLICT (term, block) DO UPDATE SET bits = excluded.bits`,
		block, terms, column(terms, func(found term) []byte { return having[found].Bytes() }))
	return true, nil
}

// DropAuditIndex has the sealer build the search index anew. Call it in AsSealer.
func (tx *Tx) DropAuditIndex() {
	tx.exec(`DELETE FROM audit_blocks`)
	tx.exec(`DELETE FROM audit_index`)
}

// IndexCheck finds out whether the search index would hide any event. It adds up a hash of each
// pair of term and id on both sides, under a seed that nobody can know beforehand.
type IndexCheck struct {
	seed      maphash.Seed
	sum       uint64
	unindexed int64
	times     map[int64][2]time.Time
	hides     bool
}

// NewIndexCheck begins a check. Run all of it in one AtOneMoment.
func (r Reader) NewIndexCheck(ctx context.Context) (check *IndexCheck, err error) {
	check = &IndexCheck{seed: maphash.MakeSeed(), times: map[int64][2]time.Time{}}
	if check.unindexed, err = r.firstUnindexed(ctx); err != nil {
		return nil, err
	}
	var block int64
	var span [2]time.Time
	return check, each(ctx, r, []any{&block, &span[0], &span[1]}, func() error {
		check.times[block] = span
		return nil
	}, `SELECT block, earliest, latest FROM audit_blocks`)
}

// Add takes each event of the log once, in any order.
func (c *IndexCheck) Add(row AuditRow) {
	if row.ID < 0 || row.ID >= c.unindexed {
		return
	}
	span := c.times[row.ID/blockSize]
	c.hides = c.hides || row.At.Before(span[0]) || row.At.After(span[1])
	for _, found := range row.terms() {
		c.sum += maphash.Comparable(c.seed, [2]int64{found, row.ID})
	}
}

// Agrees reports whether the index holds the events that were added, and nothing else.
func (c *IndexCheck) Agrees(ctx context.Context, r Reader) (bool, error) {
	var found, block int64
	var set []byte
	var sum uint64
	err := each(ctx, r, []any{&found, &block, &set}, func() error {
		for i, eight := range set {
			for ; eight != 0; eight &= eight - 1 {
				sum += maphash.Comparable(c.seed, [2]int64{found, block*blockSize + int64(8*(len(set)-1-i)+bits.TrailingZeros8(eight))})
			}
		}
		c.hides = c.hides || len(set) > blockSize/8
		return nil
	}, `SELECT term, block, bits FROM audit_index`)
	return sum == c.sum && !c.hides, err
}
