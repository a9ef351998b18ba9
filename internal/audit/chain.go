package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// A seal vouches for the events with ids from First to Last, and for the seal before it.
type seal struct {
	N        int64     `json:"n"`
	Previous string    `json:"previous"`
	At       time.Time `json:"at"`
	First    int64     `json:"first"`
	Last     int64     `json:"last"`
	Count    int64     `json:"count"`
	Digest   string    `json:"digest"`
	// Tags name the tasks that have events here, so that evidence knows which seals to open.
	Tags []string `json:"tags,omitempty"`
	// Forged are the events whose stamps were wrong. The seal fixes them in place, and disowns them.
	Forged []int64 `json:"forged,omitempty"`
	// Lost names a seal that the sealer had seen and the database no longer held.
	Lost string `json:"lost,omitempty"`

	stored store.SignedSeal
}

func tagOf(taskID string) string      { return core.Digest("events", taskID)[:12] }
func startTagOf(taskID string) string { return core.Digest("start", taskID)[:12] }

// linkTo is what the next seal holds as Previous. It covers the signature too.
func linkTo(stored store.SignedSeal) string {
	return core.Digest(fmt.Sprint(stored.N), stored.Key, stored.Body, stored.Signature)
}

func (k *keyring) signSeal(next seal) (store.SignedSeal, error) {
	body, err := json.Marshal(next)
	return store.SignedSeal{N: next.N, Key: k.signer(), Body: string(body), Signature: k.sign(forSeal, string(body))}, err
}

// maxSealPage is the most seals that are read at once.
const maxSealPage = 256

// A chain yields the true seals from the newest down, and notes what is wrong on the way.
// A seal that a true one links to is true, so a whole chain costs one signature check.
type chain struct {
	db       store.Reader
	keys     *keyring
	problems *problems

	page []store.SignedSeal
	read *store.SignedSeal
	size int
	// later is the seal that was yielded last.
	later *seal
}

// next returns nil after the oldest seal.
func (c *chain) next(ctx context.Context) (*seal, error) {
	for {
		if len(c.page) == 0 {
			var err error
			c.size = min(4*c.size+1, maxSealPage)
			if c.page, err = c.db.SealsBefore(ctx, c.read, c.size); err != nil {
				return nil, err
			} else if len(c.page) == 0 {
				c.noteGap(&seal{}, "")
				return nil, nil
			}
		}
		c.read, c.page = &c.page[0], c.page[1:]
		if found := c.admit(*c.read); found != nil {
			c.later = found
			return found, nil
		}
	}
}

func (c *chain) admit(stored store.SignedSeal) *seal {
	found, link := &seal{stored: stored}, linkTo(stored)
	readable := json.Unmarshal([]byte(stored.Body), found) == nil && found.N == stored.N
	switch {
	case c.later != nil && c.later.Previous == link:
	case !c.keys.trusts(stored.Key):
		c.problems.add(SealForged, link, "seal %d is signed with the key %s, which is not in the key file", stored.N, fingerprint(stored.Key))
		return nil
	case !readable || !signedBy(stored.Key, forSeal, stored.Body, stored.Signature):
		c.problems.add(SealForged, link, "seal %d is forged or was edited: its signature does not fit", stored.N)
		return nil
	case c.later != nil && (found.N >= c.later.N || found.Last >= c.later.First):
		c.problems.add(SealForged, link, "seal %d belongs to another history of this log", stored.N)
		return nil
	default:
		c.noteGap(found, link)
	}
	if found.Lost != "" {
		c.problems.add(LogCut, link, "the log was cut short or restored to an earlier point: on %s the sealer found that %s was gone",
			found.At.Format(time.RFC3339), found.Lost)
	}
	return found
}

func (c *chain) noteGap(earlier *seal, link string) {
	if c.later != nil && c.later.Previous != link {
		c.problems.add(SealMissing, c.later.Previous+link, "the chain is broken before seal %d: what sealed %s is missing or was replaced",
			c.later.N, eventRange(earlier.Last+1, c.later.First-1))
	}
}

func eventRange(first, last int64) string {
	switch {
	case first == last:
		return fmt.Sprintf("event %d", first)
	case first > last:
		return fmt.Sprintf("the log before event %d", first)
	}
	return fmt.Sprintf("events %d to %d", first, last)
}
