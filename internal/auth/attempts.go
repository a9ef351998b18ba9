package auth

import (
	"context"
	"net/netip"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// An address may try freeAttempts different wrong secrets, and then one each attemptInterval.
	freeAttempts    = 20
	attemptInterval = 3 * time.Second
	// penalty is how long a refusal past that limit is held back.
	penalty          = time.Second
	watchedAddresses = 10_000
)

// ErrTooManyAttempts answers a wrong secret from an address that has sent too many.
var ErrTooManyAttempts = &core.Error{
	Code: core.CodeQuota, Retryable: true, Message: "too many failed sign-ins have come from your address; a valid key still works",
}

// attempts counts failures by address. It is asked only once a secret has proved wrong, so it
// cannot lock out a valid user, even one who shares a proxy with a guesser.
type attempts struct {
	mu        sync.Mutex
	byAddress *lru.Cache[netip.Prefix, *failures]
}

type failures struct {
	allowance *rate.Limiter
	last      string
}

func newAttempts() *attempts {
	byAddress, _ := lru.New[netip.Prefix, *failures](watchedAddresses)
	return &attempts{byAddress: byAddress}
}

// tolerate counts a failure, and reports whether its address is within the limit.
func (a *attempts) tolerate(from, secretHash string) bool {
	peer, _ := netip.ParseAddrPort(from)
	address := peer.Addr().Unmap()
	// One IPv6 host holds a whole /64.
	network, _ := address.Prefix(min(address.BitLen(), 64))
	a.mu.Lock()
	defer a.mu.Unlock()
	seen, known := a.byAddress.Get(network)
	if !known {
		seen = &failures{allowance: rate.NewLimiter(rate.Every(attemptInterval), freeAttempts)}
		a.byAddress.Add(network, seen)
	}
	// A client that keeps sending one stale key is not guessing.
	if seen.last != secretHash && !seen.allowance.Allow() {
		return false
	}
	seen.last = secretHash
	return true
}

// refuse audits a failed attempt, and returns cause or ErrTooManyAttempts.
func (s *Service) refuse(ctx context.Context, from, secret string, detail store.Detail, cause error) error {
	if s.attempts.tolerate(from, hash(secret)) {
		detail["from"] = from
		s.recordFailure(ctx, detail)
		return cause
	}
	s.unrecorded.Add(1)
	_ = background.Pause(ctx, penalty) // A caller who has gone is refused all the same.
	return ErrTooManyAttempts
}
