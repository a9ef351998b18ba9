package store_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var session = store.Session{User: "alice", Namespace: "org", Name: "default"}

// twoProcesses share a database, and nothing else.
func twoProcesses(t *testing.T) (processes [2]*store.Store) {
	ctx, url := t.Context(), pgtest.URL(t)
	for i := range processes {
		var err error
		processes[i], err = store.Open(ctx, url)
		require.NoError(t, err)
		t.Cleanup(processes[i].Close)
	}
	require.NoError(t, processes[0].Write(ctx, func(tx *store.Tx) error {
		return tx.AddUser(ctx, core.User{ID: session.User, Roles: []string{}, Namespaces: []core.Namespace{session.Namespace}})
	}))
	return processes
}

func TestEveryProcessSeesTheSameConversation(t *testing.T) {
	ctx, processes := t.Context(), twoProcesses(t)
	dice, stored := rand.New(rand.NewPCG(3, 4)), []string{}
	for turn := range 300 {
		said := &store.Utterance{Session: session, Entry: core.Entry{Kind: core.EntryRequest, Content: fmt.Sprint("message ", turn)}}
		require.NoError(t, processes[dice.IntN(2)].Write(ctx, func(tx *store.Tx) error { return tx.Say(ctx, said) }))
		stored = append(stored, said.Content)
		// An older task may ask after a newer one has.
		progress := core.Progress{Conversation: said.Conversation.ID, Place: max(len(stored)-dice.IntN(4), 1), Follows: true}
		if dice.IntN(20) == 0 {
			require.NoError(t, processes[dice.IntN(2)].Write(ctx, func(tx *store.Tx) error {
				_, err := tx.DeleteConversation(ctx, session)
				return err
			}))
			stored = stored[:0]
		}
		earlier, err := processes[dice.IntN(2)].Earlier(ctx, progress)
		require.NoError(t, err)
		seen := []string{}
		for _, entry := range earlier.Entries {
			seen = append(seen, entry.Content)
		}
		require.Equal(t, stored[:min(progress.Place-1, len(stored))], seen)
		require.Equal(t, len(stored) == 0, earlier.Untraced)
	}
}
