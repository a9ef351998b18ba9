package app

import (
	"countersign/internal/schedules"
	"countersign/internal/tasks"
	"countersign/worker"
)

// startSchedules returns the schedules' service. A process that has a worker also takes Temporal's firings.
func (a *App) startSchedules(submitter *tasks.Service) (*schedules.Service, error) {
	service := schedules.New(a.Store, submitter, a.temporal, a.secrets, a.log)
	if a.opts.Role == RoleAPI {
		return service, nil
	}
	stop, err := worker.StartSchedules(a.temporal, service.Fire, a.log)
	if err == nil {
		a.onClose(stop)
	}
	return service, err
}
