package audit

import (
	"context"
	"encoding/pem"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/testkit/pgtest"
)

func (p *process) sealedThrough() int64 {
	newest, err := (&chain{db: p.store.Reader, keys: p.keys.Load(), problems: &problems{}}).next(p.t.Context())
	if !assert.NoError(p.t, err) || newest == nil {
		return 0
	}
	return newest.Last
}

func TestNoSealPassesAnIDThatMayStillCommit(t *testing.T) {
	p := newProcess(t)
	p.tamper(`CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER hold BEFORE INSERT ON audit FOR EACH ROW WHEN (NEW.actor = 'slow') EXECUTE FUNCTION hold(); SELECT 1`)
	holder := pgtest.Connect(t, p.url)
	_, err := holder.Exec(t.Context(), `SELECT pg_advisory_lock(1)`)
	require.NoError(t, err)
	written := make(chan error)
	go func() { written <- p.write(store.Act{Actor: "slow", Action: "test"}) }()
	require.Eventually(t, func() bool {
		drawn, _ := p.store.LastAuditID(t.Context())
		return drawn == 2
	}, time.Minute, time.Millisecond)
	p.record(1)

	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	require.Error(t, p.Seal(brief))
	assert.Less(t, p.sealedThrough(), int64(2))

	require.NoError(t, holder.Close(t.Context()))
	require.NoError(t, <-written)
	assert.EqualValues(t, 3, p.requireSound().Events)
	assert.EqualValues(t, 3, p.sealedThrough())
}

func TestWritersAndTheSealerWaitForNothingElse(t *testing.T) {
	p := newProcess(t)
	_, err := pgtest.Connect(t, p.url).Exec(t.Context(), `BEGIN; INSERT INTO settings VALUES ('left', 'open')`)
	require.NoError(t, err)
	require.NoError(t, p.store.AsSealer(t.Context(), func(*store.Tx) error {
		p.record(1)
		return nil
	}))
	p.seal()
	assert.EqualValues(t, 2, p.sealedThrough())
}

func TestSeveralProcessesWriteAndSealAtOnce(t *testing.T) {
	first := newProcess(t)
	processes := []*process{first, first.again(t.TempDir()), first.again(t.TempDir())}
	var writers, sealers sync.WaitGroup
	writing, stop := context.WithCancel(t.Context())
	for _, p := range processes {
		for range 4 {
			writers.Go(func() {
				for range 50 {
					act := store.Act{Actor: "alice", Action: "test"}
					assert.NoError(t, p.write(act, act, act, act))
				}
			})
		}
		sealers.Go(func() {
			for writing.Err() == nil {
				assert.NoError(t, p.Seal(t.Context()))
				assert.NoError(t, p.index(t.Context()))
			}
		})
	}
	sealers.Go(func() {
		for writing.Err() == nil {
			report, err := first.Verify(t.Context())
			assert.NoError(t, err)
			assert.Empty(t, report.Problems)
		}
	})
	writers.Wait()
	stop()
	sealers.Wait()
	for _, p := range processes {
		report := p.requireSound()
		assert.Equal(t, []int64{1 + 3*4*50*4, 0}, []int64{report.Events, report.Pending})
	}
}

func TestTheSealerWorksByItselfAndAtShutdown(t *testing.T) {
	p := newProcess(t)
	stop := p.Start()
	p.record(4)
	require.Eventually(t, func() bool { return p.sealedThrough() == 5 }, time.Minute, 10*time.Millisecond)
	p.record(2)
	stop()
	assert.EqualValues(t, 7, p.sealedThrough())
}

func TestOldSealsVerifyAfterARotation(t *testing.T) {
	p := newProcess(t).fill()
	other, old := p.again(t.TempDir()), p.Keys()[0]
	p.record(2)
	fresh, err := Rotate(p.opts.KeyFile)
	require.NoError(t, err)
	p.seal()
	other.record(2)
	p.record(2)
	assert.Equal(t, fresh, other.requireSound().Key)
	assert.Equal(t, []SigningKey{fresh, old}, p.again(p.opts.Dir).Keys())
	p.requireSound()
	rotations, err := p.Search(t.Context(), admin, Query{Action: "audit.key_rotated"}, store.Paging{Limit: 10})
	require.NoError(t, err)
	require.Len(t, rotations.Items, 1)
	assert.Contains(t, string(rotations.Items[0].Detail), fresh.Fingerprint)

	// The newer seals vouch for the older, so a leaked key can be taken out.
	file, err := os.ReadFile(p.opts.KeyFile)
	require.NoError(t, err)
	newest, _ := pem.Decode(file)
	require.NoError(t, os.WriteFile(p.opts.KeyFile, pem.EncodeToMemory(newest), 0o600))
	p = p.again(p.opts.Dir)
	assert.Equal(t, []SigningKey{fresh}, p.Keys())
	p.requireSound()
}

func TestALostKeyIsNeverReplacedInSilence(t *testing.T) {
	p := newProcess(t).fill()
	lost := p.Keys()[0]
	info, err := os.Stat(p.opts.KeyFile)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	require.NoError(t, os.Remove(p.opts.KeyFile))
	assert.Contains(t, describe(p.verify().Problems), "key_missing")

	_, err = start(t, p.url, p.opts)
	require.ErrorContains(t, err, lost.Fingerprint)
	assert.ErrorContains(t, err, "--trust "+lost.PublicKey)
	assert.NoFileExists(t, p.opts.KeyFile)

	_, err = Rotate(p.opts.KeyFile)
	require.NoError(t, err)
	_, err = start(t, p.url, p.opts)
	require.ErrorContains(t, err, lost.Fingerprint, "some other key will not do")

	_, err = Rotate(p.opts.KeyFile, "not-a-key")
	assert.Equal(t, core.CodeInvalid, core.CodeOf(err))
	_, err = Rotate(p.opts.KeyFile, lost.PublicKey)
	require.NoError(t, err)
	assert.EqualValues(t, 31, p.again(p.opts.Dir).requireSound().Events)
}

func TestDamagedFilesStopTheStart(t *testing.T) {
	p := newProcess(t).fill()
	require.NoError(t, os.WriteFile(p.opts.KeyFile, nil, 0o600))
	_, err := start(t, p.url, p.opts)
	require.ErrorContains(t, err, "holds no Ed25519 private key")
	require.NoError(t, os.WriteFile(p.headFile(), []byte("{}"), 0o600))
	_, err = start(t, p.url, p.opts)
	require.ErrorContains(t, err, HeadFileName+" is damaged")
}
