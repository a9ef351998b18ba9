package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func replay(definition any, file string) error {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(definition, workflow.RegisterOptions{Name: core.WorkflowTask})
	return replayer.ReplayWorkflowHistoryFromJSONFile(quiet, file)
}

// A failure here means that tasks which are open during an upgrade would be stuck after it: put the
// change behind workflow.GetVersion. To record the histories again:
//
//	go test ./e2e -run TestHistories -record
func TestRecordedHistoriesReplay(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	changed := func(ctx workflow.Context, ref core.TaskRef) (core.Status, error) {
		_ = workflow.Sleep(ctx, time.Second)
		return Task(ctx, ref)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			require.NoError(t, replay(Task, file))
			require.Error(t, replay(changed, file), "a replay must notice a changed workflow")
		})
	}
}
