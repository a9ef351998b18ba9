package temporal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/command/v1"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"countersign/internal/testkit/pgtest"
)

func TestTasksComeBackWithTheCallsThatCauseThem(t *testing.T) {
	t.Parallel()
	service := start(t, optionsFor(pgtest.URL(t))).client.WorkflowService()
	unpolled := &taskqueue.TaskQueue{Name: "unpolled"}

	started, err := service.StartWorkflowExecution(t.Context(), &workflowservice.StartWorkflowExecutionRequest{
		Namespace: namespace, WorkflowId: "eager", WorkflowType: &common.WorkflowType{Name: "any"},
		TaskQueue: unpolled, RequestEagerExecution: true,
	})
	require.NoError(t, err)
	require.NotNil(t, started.EagerWorkflowTask)

	completed, err := service.RespondWorkflowTaskCompleted(t.Context(), &workflowservice.RespondWorkflowTaskCompletedRequest{
		Namespace: namespace,
		TaskToken: started.EagerWorkflowTask.TaskToken,
		Commands: []*command.Command{{
			CommandType: enums.COMMAND_TYPE_SCHEDULE_ACTIVITY_TASK,
			Attributes: &command.Command_ScheduleActivityTaskCommandAttributes{
				ScheduleActivityTaskCommandAttributes: &command.ScheduleActivityTaskCommandAttributes{
					ActivityId: "1", ActivityType: &common.ActivityType{Name: "any"}, TaskQueue: unpolled,
					StartToCloseTimeout: durationpb.New(time.Minute), RequestEagerExecution: true,
				},
			},
		}},
	})
	require.NoError(t, err)
	assert.Len(t, completed.ActivityTasks, 1)
}
