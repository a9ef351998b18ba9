package app

import (
	"countersign/internal/tasks"
	"countersign/internal/temporalweb"
)

func (a *App) temporalWeb(service *tasks.Service) *temporalweb.Web {
	return temporalweb.New(temporalweb.Options{Temporal: a.temporal, Namespace: a.opts.Config.Temporal.Namespace, Store: a.Store, Tasks: service, Log: a.log})
}
