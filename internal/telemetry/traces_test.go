package telemetry

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	background, parent := t.Context(), "unset"
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		ctx, span := Start(Resume(background, "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"), Client, "execute_tool", "ledger.pay")
		span.Set("countersign.task", "a task")
		span.Count("countersign.attempt", 1000)
		parent = Parent(ctx)
		span.End(true)
	}))
	assert.Empty(t, parent)
}
