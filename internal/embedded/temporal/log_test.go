package temporal

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/server/common/log/tag"

	"countersign/internal/testkit/output"
)

func TestAFloodOfErrorsIsSampled(t *testing.T) {
	out := &output.Buffer{}
	log := newLogger(t.Context(), nil, loggerTo(out))
	for i := range 1000 {
		log.Error("the same", tag.Error(errors.New("no database")))
		log.Error(strconv.Itoa(i))
	}
	assert.Equal(t, 1, strings.Count(out.String(), `msg="Temporal: the same" error="no database"`))
	assert.Equal(t, messagesPerWindow, strings.Count(out.String(), "\n"))
	assert.True(t, log.errors.admits("the same", time.Now().Add(sampleWindow)))
}

func TestFatalEndsTheServerButNotTheProcess(t *testing.T) {
	life, end := context.WithCancelCause(t.Context())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		newLogger(life, end, nil).Fatal("cannot listen", tag.Error(errors.New("port taken")))
		t.Error("Fatal returned")
	}()
	<-exited
	assert.ErrorContains(t, <-failure(life), "cannot listen [error=port taken]")
}
