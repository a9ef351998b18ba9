package app

import (
	"countersign/api"
	"countersign/boundary"
	"countersign/internal/auth"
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
func (a *App) startMemory(policy *boundary.Policy, allOut func() bool) {
	a.memory = memory.New(a.Store, policy, memoriaOf(a.opts.Config), allOut, a.log)
	a.Sources.AddBuiltIn(core.MemorySource, a.memory.Answer)
}

// openDoors adds what the chat, OpenAI, MCP and Agent-Core front doors need.
func (a *App) openDoors(services *api.Services) {
	services.Chat, services.Memory = chat.New(a.Store, services.Tasks, a.PublicURL()), a.memory
	services.Visitors, services.Guests = auth.NewVisitors(a.Users, memoriaOf(a.opts.Config)), a.opts.Config.Guests
	services.PublicURL = a.PublicURL()
}
