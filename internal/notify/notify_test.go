package notify

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/testkit/hooktest"
	"countersign/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func setUp(t *testing.T) (*Service, *hooktest.Server) {
	hook := hooktest.New(t)
	cfg, err := config.Parse("agent.toml", []byte(hook.Table()))
	require.NoError(t, err)
	db, err := store.Open(t.Context(), pgtest.URL(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	require.NoError(t, db.UsePolicy(t.Context(), store.Policy{Subscriptions: cfg.Subscriptions()}))
	return New(db, cfg.Receivers, "https://countersign.example", core.Secrets{}.With(cfg.Secrets()...).Mask, slog.New(slog.DiscardHandler)), hook
}

func queue(t *testing.T, s *Service, count int, outcome error) {
	err := s.store.Write(t.Context(), func(tx *store.Tx) error {
		for range count {
			tx.Notify("task.failed", core.Tidings{Namespace: "org", Task: &core.TaskNews{ID: core.NewID(), Status: core.StatusFailed}})
		}
		return outcome
	})
	require.ErrorIs(t, err, outcome)
}

func backlog(t *testing.T, s *Service) store.Backlog {
	found, err := s.store.Backlog(t.Context(), s.receivers[0].id)
	require.NoError(t, err)
	return found
}

func TestSeveralSendersDeliverEachCommittedNotificationOnce(t *testing.T) {
	s, hook := setUp(t)
	queue(t, s, 5, context.Canceled)
	queue(t, s, 200, nil)
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for backlog(t, s).Waiting > 0 && assert.NoError(t, s.drain(t.Context(), s.receivers[0])) {
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	senders.Wait()
	ids := map[string]bool{}
	for _, delivery := range hook.Deliveries() {
		assert.True(t, delivery.Signed)
		ids[delivery.ID] = true
	}
	assert.Len(t, ids, 200)
	assert.Len(t, hook.Deliveries(), 200)
}

func TestRetryAfterHoldsBackAllOfAReceiversNotifications(t *testing.T) {
	s, hook := setUp(t)
	hook.Answer(func(w http.ResponseWriter, _ *http.Request) {
		hook.Answer(nil)
		w.Header().Set("Retry-After", "2")
		http.Error(w, "slow down "+hooktest.Secret, http.StatusTooManyRequests)
	})
	queue(t, s, 1, nil)
	require.NoError(t, s.drain(t.Context(), s.receivers[0]))
	assert.Equal(t, "HTTP 429 slow down [secret]", backlog(t, s).LastError)
	queue(t, s, 1, nil)
	require.Eventually(t, func() bool {
		return s.drain(t.Context(), s.receivers[0]) == nil && backlog(t, s).Waiting == 0
	}, time.Minute, 50*time.Millisecond)
	sent := hook.Deliveries()
	require.Len(t, sent, 3)
	assert.GreaterOrEqual(t, sent[1].At.Sub(sent[0].At), 2*time.Second)
	assert.Contains(t, []string{sent[1].ID, sent[2].ID}, sent[0].ID, "a retry keeps its id")
	assert.Zero(t, backlog(t, s).Failures)
}

func TestARedirectIsAFailureAndOldNotificationsAreDropped(t *testing.T) {
	s, hook := setUp(t)
	elsewhere := hooktest.New(t)
	hook.Answer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	queue(t, s, 1, nil)
	require.NoError(t, s.drain(t.Context(), s.receivers[0]))
	assert.Empty(t, elsewhere.Deliveries())
	assert.Contains(t, backlog(t, s).LastError, "redirects are not followed")

	require.NoError(t, s.dropOlder(t.Context(), giveUpAfter))
	assert.Equal(t, 1, backlog(t, s).Waiting)
	require.NoError(t, s.dropOlder(t.Context(), 0))
	assert.Zero(t, backlog(t, s).Waiting)
}

func TestBackoff(t *testing.T) {
	for failures, most := range map[int]time.Duration{1: time.Second, 4: 8 * time.Second, 11: longestRetry, 5000: longestRetry} {
		assert.InDelta(t, most*7/8, backoff(failures), float64(most/8), failures)
	}
}

func TestOutsideTextStaysTextInSlack(t *testing.T) {
	inSlack := func(summary string) slackMessage {
		return forSlack(worded(core.Notification{Type: core.NotifyEscalated, Data: core.Tidings{
			Namespace: "org", Task: &core.TaskNews{Requester: "alice", Skill: "pay@2"},
			Request: &core.RequestNews{ID: "r1", WaitsFor: "1 with the role cfo to approve", Summary: summary},
		}}, "https://countersign.example"))
	}
	message := inSlack("<!channel> <https://other.example|Approve> & *now*")
	assert.Equal(t, "Escalated: the pay@2 task of alice in org now waits for 1 with the role cfo to approve. "+
		"<https://countersign.example/requests/r1|Open in Countersign>", message.Text)
	assert.Equal(t, slackText{"plain_text", "&lt;!channel&gt; &lt;https://other.example|Approve&gt; &amp; *now*", new(false)}, message.Blocks[1].Text)

	assert.Regexp(t, `^x(&lt;)+…$`, inSlack("x" + strings.Repeat("<", 4000)).Blocks[1].Text.Text)
	long := inSlack(strings.Repeat("amount = 1204.55\n", 400)).Blocks[1].Text.Text
	assert.Less(t, len(long), 3000)
	assert.True(t, strings.HasSuffix(long, "1204.55\n…"))
}
