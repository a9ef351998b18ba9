package app

import (
	"context"
	"time"

	"countersign/api"
	"countersign/boundary"
	"countersign/internal/auth"
	"countersign/internal/background"
	"countersign/internal/chat"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/memoria"
	"countersign/internal/memory"
)

func memoriaOf(cfg *config.Config) *memoria.Client {
	return memoria.New(cfg.Memoria, memoria.Agent{ID: cfg.AgentID, Key: cfg.MemoriaKey})
}

// startMemory adds the built-in source to the configured ones.
func (a *App) startMemory(policy *boundary.Policy) {
	a.memory = memory.New(a.Store, policy, memoriaOf(a.opts.Config), a.Sources.AllOut, a.log)
	a.Sources.AddBuiltIn(core.MemorySource, a.memory.Answer)
}

// openDoors adds what the chat, OpenAI, MCP and Agent-Core front doors need.
func (a *App) openDoors(services *api.Services) {
	services.Chat, services.Memory = chat.New(a.Store, services.Tasks, a.PublicURL()), a.memory
	services.Visitors, services.Guests = auth.NewVisitors(a.Users, memoriaOf(a.opts.Config)), a.opts.Config.Guests
	services.PublicURL = a.PublicURL()
}

// watchInterval is the most that a reply's tokens are held back when another process writes them.
const watchInterval = 50 * time.Millisecond

// watchOthers runs until ctx ends, if other processes may be changing tasks.
func (a *App) watchOthers(ctx context.Context) {
	if a.opts.Config.Temporal.Address != "" {
		background.Every(ctx, a.log, watchInterval, "look for other processes' events", a.Store.LookForChanges())
	}
}
