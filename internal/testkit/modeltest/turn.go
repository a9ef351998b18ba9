package modeltest

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"countersign/internal/core"
)

// Turn is what the model does in one round. Every attempt at that round gets it again: see Attempts.
type Turn struct {
	text  string
	calls []core.FunctionCall
	round int

	cutOff  bool
	dropped bool
	gate    *Gate

	status     int
	retryAfter time.Duration

	compute func(Request) Turn
}

// Say answers with text.
func Say(text string) Turn { return Turn{text: text} }

// Call calls one function. Neither its name nor its arguments are checked.
func Call(name, argsJSON string) Turn {
	return Turn{calls: []core.FunctionCall{{Name: name, Arguments: argsJSON}}}
}

// Calls joins turns into one, whose calls are parallel. A Say among them adds its text.
func Calls(turns ...Turn) Turn {
	return Compute(func(request Request) (joined Turn) {
		for _, turn := range turns {
			turn = turn.resolve(request)
			joined.text += turn.text
			joined.calls = append(joined.calls, turn.calls...)
		}
		return joined
	})
}

// Compute decides the turn when the request arrives. It runs on the server's goroutine, and may block.
func Compute(decide func(Request) Turn) Turn { return Turn{compute: decide} }

// Attempts gives each attempt at a round the next of its turns, and then keeps giving the last.
func Attempts(first Turn, later ...Turn) Turn {
	turns := append([]Turn{first}, later...)
	var taken atomic.Int64
	return Compute(func(Request) Turn { return turns[min(int(taken.Add(1)), len(turns))-1] })
}

// CutOff streams turn and gives "length" as the finish reason.
func CutOff(turn Turn) Turn { return turn.with(func(t *Turn) { t.cutOff = true }) }

// Dropped streams turn and breaks the connection before the finish reason.
func Dropped(turn Turn) Turn { return turn.with(func(t *Turn) { t.dropped = true }) }

// Fail answers with an HTTP error. A retryAfter above zero is sent as Retry-After, rounded up to seconds.
func Fail(status int, retryAfter time.Duration) Turn {
	return Turn{status: status, text: http.StatusText(status), retryAfter: retryAfter}
}

// Refuse answers with an HTTP error that holds message.
func Refuse(status int, message string) Turn { return Turn{status: status, text: message} }

// Gate stops a reply in the middle of its stream.
type Gate struct {
	reached, released chan struct{}
	reach, release    func()
}

// Hold streams the first piece of turn, and the rest once the gate is released.
func Hold(turn Turn) (Turn, *Gate) {
	gate := &Gate{reached: make(chan struct{}), released: make(chan struct{})}
	gate.reach = sync.OnceFunc(func() { close(gate.reached) })
	gate.release = sync.OnceFunc(func() { close(gate.released) })
	return turn.with(func(t *Turn) { t.gate = gate }), gate
}

// Reached is closed once a reply has sent its first piece.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Release lets held replies, and all later ones, run to their end.
func (g *Gate) Release() { g.release() }

func inRound(round int, turn Turn) Turn { return turn.with(func(t *Turn) { t.round = round }) }

func (t Turn) with(change func(*Turn)) Turn {
	return Compute(func(request Request) Turn {
		resolved := t.resolve(request)
		change(&resolved)
		return resolved
	})
}

func (t Turn) resolve(request Request) Turn {
	for t.compute != nil {
		t = t.compute(request)
	}
	return t
}
