package activities

import (
	"cmp"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/preview"
)

// How long people have to decide, and how often they are reminded, unless a rule says otherwise.
const (
	requestLife = 30 * 24 * time.Hour
	remindAfter = 24 * time.Hour
)

func (r *round) openRequest(request core.Request, calls []*core.Call, life, pause time.Duration) {
	life = cmp.Or(life, requestLife)
	request.ExpiresAt = new(r.tx.Now.Add(life))
	r.remindEvery(&request, cmp.Or(pause, min(remindAfter, life/2)))
	r.tx.OpenRequest(&request, calls)
	r.open = append(r.open, request)
}

func (m *advance) remindEvery(request *core.Request, pause time.Duration) {
	pause = max(pause, time.Second)
	request.RemindEvery, request.RemindAt = pause.Milliseconds(), new(m.tx.Now.Add(pause))
}

// watchRequests expires, escalates or brings up again the open requests whose time has come.
func (r *round) watchRequests() (err error) {
	r.open, err = r.tx.OpenRequests(r.ctx)
	due := func(at *time.Time) bool { return at != nil && !at.After(r.tx.Now) }
	for i := range r.open {
		request, notice := &r.open[i], core.NoticeReminder
		switch {
		case due(request.ExpiresAt):
			r.tx.CloseRequest(*request, core.RequestExpired)
			return r.end(core.StatusExpired, core.Errorf(core.CodeExpired, "it waited too long for %s", request.Deciders()))
		case due(request.EscalateAt):
			request.Roles, request.EscalateAt, notice = append(request.Roles, request.EscalateTo), nil, core.NoticeEscalated
		case !due(request.RemindAt):
			continue
		}
		r.remindEvery(request, time.Duration(request.RemindEvery)*time.Millisecond)
		r.tx.Renotify(*request, notice)
	}
	return err
}

// askRequester puts the question of an input step, in its turn and unless it stands already.
func (r *round) askRequester(s *step) error {
	if !s.turn || slices.ContainsFunc(r.open, func(request core.Request) bool { return request.Step == s.id }) {
		return nil
	}
	question, err := r.values.own(s.id)
	request := core.Request{Kind: core.KindInput, Audience: r.requester(), Quorum: 1, Calls: []core.Line{}, Terms: core.Terms{Step: s.id}}
	if request.Summary = preview.Question(r.tx.Mask(asText(question))); s.Schema != nil {
		request.Schema, _ = core.Encode(s.Schema)
	}
	r.openRequest(request, nil, 0, 0)
	return err
}
