package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/rig"
)

// A wideTrial does something once, checks the answer, and returns how long its user waited.
type wideTrial func() time.Duration

// BenchmarkWide times each feature through each door, in two installations: one of the usual size along
// an axis, and one of ten times that. They take turns, so that the machine's drift meets both. Use -benchtime 1x.
func BenchmarkWide(b *testing.B) {
	chromium := browser.New(b)
	for _, axis := range wideAxes {
		b.Run(axis.name, func(b *testing.B) {
			usual, tenfold := axis.build(newWideSite(b, chromium), axis.usual), axis.build(newWideSite(b, chromium), 10*axis.usual)
			// Asking adds to what is stored, so it comes last.
			for _, name := range slices.Backward(slices.Sorted(maps.Keys(usual))) {
				b.Run(name, func(b *testing.B) { wideCompare(b, usual[name], tenfold[name]) })
			}
		})
	}
}

// wideCompare reports the medians of nine trials after a first, or of as few as three if they are slow.
func wideCompare(b *testing.B, usual, tenfold wideTrial) {
	var small, large []time.Duration
	for began := time.Now(); len(small) < 4 || len(small) < 10 && time.Since(began) < 1500*time.Millisecond; {
		small, large = append(small, usual()), append(large, tenfold())
	}
	before, after := figureMedian(small[1:]).Seconds()*1000, figureMedian(large[1:]).Seconds()*1000
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(before, "ms")
	b.ReportMetric(after, "ms-tenfold")
	b.ReportMetric(after/before, "ratio")
}

// wideSite is one installation, and the doors through which its clerk comes.
type wideSite struct {
	consoleDesk
	b               *testing.B
	clerk, approver rig.Person
	tab             consoleTab
}

func newWideSite(b *testing.B, chromium *browser.Browser) *wideSite {
	return &wideSite{consoleDesk: consoleDesk{Service: rig.New(b), browser: chromium}, b: b}
}

func (w *wideSite) start(config string) {
	w.Serve(config)
	w.clerk, w.approver = w.person(w.b, "alice", "finance", core.RoleAdmin), w.person(w.b, "bob", core.RoleApprover)
	w.tab = w.open(w.clerk, "/schedules")
}

// timed takes no notice of commas, which some doors put in amounts.
func (w *wideSite) timed(want string, act func() string) time.Duration {
	began := time.Now()
	answer := act()
	took := time.Since(began)
	require.True(w.b, strings.Contains(strings.ReplaceAll(answer, ",", ""), want), "%q is not in: %.2000s", want, answer)
	return took
}

func (w *wideSite) send(method, path string, body any, want string, headers ...string) wideTrial {
	text, err := core.Encode(body)
	require.NoError(w.b, err)
	if body == nil {
		text = nil
	}
	return func() time.Duration {
		return w.timed(want, func() string {
			status, reply := doorsCall(w.b, w.Service, method, path, string(text), append(headers, "Authorization", "Bearer "+w.clerk.Key)...)
			require.Equal(w.b, 2, status/100, reply)
			return reply
		})
	}
}

func (w *wideSite) get(path, want string) wideTrial { return w.send(http.MethodGet, path, nil, want) }

func (w *wideSite) mcp(method string, params map[string]any, want string) wideTrial {
	return w.send(http.MethodPost, "/mcp", map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, want)
}

func (w *wideSite) cli(want string, args ...string) wideTrial {
	return func() time.Duration {
		return w.timed(want, func() string { printed := w.clerk.CLI(args...); return printed.Out + printed.Err })
	}
}

func wideShows(want string) string {
	return fmt.Sprintf(`$("main").textContent.replaceAll(",", "").includes(%q) && !$(".loading")`, want)
}

func (w *wideSite) page(path, want string) wideTrial {
	return func() time.Duration {
		defer w.tab.rest()
		return w.tab.timed(consoleMoving(path), wideShows(want))
	}
}

// A wideJob makes a new request in words, and says what its answer must hold.
type wideJob func() (words, want string)

// asking adds the trials of a job through each door. With no session, each request begins a conversation.
func (w *wideSite) asking(trials map[string]wideTrial, job wideJob, session string, earlier ...map[string]string) map[string]wideTrial {
	doors := map[string]func(words, want, session string) wideTrial{
		"REST": func(words, want, session string) wideTrial {
			return w.send(http.MethodPost, "/api/chat", map[string]string{"message": words, "session_id": session}, want)
		},
		"OpenAI": func(words, want, session string) wideTrial {
			messages := append(slices.Clip(earlier), map[string]string{"role": "user", "content": words})
			return w.send(http.MethodPost, openAIPath, map[string]any{"messages": messages}, want, "X-Conversation-Id", session)
		},
		"CLI": func(words, want, session string) wideTrial { return w.cli(want, "chat", "--session", session, words) },
		"console": func(words, want, _ string) wideTrial {
			w.tab.moveTo("/chat/" + session)
			if session != "" {
				w.tab.Until(`document.querySelector(".answer")`)
			}
			return func() time.Duration {
				defer w.tab.rest()
				return w.tab.timed(`$("#message").value = `+browser.Quote(words)+`; $(".composer").requestSubmit()`, wideShows(want))
			}
		},
	}
	if session == "" {
		doors["CLI"] = func(words, want, _ string) wideTrial { return w.cli(want, "run", words) }
		doors["MCP"] = func(words, want, _ string) wideTrial {
			return w.mcp("tools/call", map[string]any{"name": "run_task", "arguments": map[string]string{"input": words}}, want)
		}
	}
	for door, ask := range doors {
		trials["ask/"+door] = func() time.Duration {
			words, want := job()
			return ask(words, want, cmp.Or(session, wideWord()))()
		}
	}
	return trials
}
