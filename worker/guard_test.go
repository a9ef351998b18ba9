package worker

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
)

func TestAPanicFailsOnlyItsOwnActivity(t *testing.T) {
	var logged bytes.Buffer
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{&guard{log: slog.New(slog.NewTextHandler(&logged, nil))}}})
	work := func(_ context.Context, task string) error {
		switch task {
		case "panics":
			panic("the IBAN is DE89")
		case "stumbles":
			return errors.New("the IBAN is DE89")
		}
		return nil
	}
	env.RegisterActivity(work)
	for task, final := range map[string]bool{"panics": true, "stumbles": false} {
		_, err := env.ExecuteActivity(work, task)
		failure, ok := errors.AsType[*temporal.ApplicationError](err)
		require.True(t, ok, "%v", err)
		assert.Equal(t, final, failure.NonRetryable(), task)
		assert.NotContains(t, err.Error(), "DE89", "data stays out of the history")

		_, err = env.ExecuteActivity(work, "another")
		assert.NoError(t, err)
	}
	assert.Contains(t, logged.String(), "guard_test.go", "the log has the stack")
}
