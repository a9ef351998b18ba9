// Package fleet is a pretend pool of hosts behind a load balancer, served over MCP.
package fleet

import (
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/internal/state"
	"countersign/examples/internal/tools"
)

// bootChecks is how many health checks a host fails after a restart.
const bootChecks = 2

type host struct {
	Name     string `json:"name"`
	Pool     string `json:"pool"`
	Serving  bool   `json:"serving" jsonschema:"Whether the load balancer sends it traffic."`
	Healthy  bool   `json:"healthy"`
	Restarts int    `json:"restarts"`
	Locked   bool   `json:"locked" jsonschema:"A locked host refuses to restart."`
	Booting  int    `json:"booting" jsonschema:"Health checks until it is up."`
}

type fleet []*host

type target struct {
	Host string `json:"host"`
	Pool string `json:"pool"`
}

type listing struct {
	Hosts []host `json:"hosts"`
}

// NewServer opens the fleet kept in dir. The pool web restarts well; in the pool batch, the second host is locked.
func NewServer(dir string) (*server.MCPServer, error) {
	var first fleet
	for _, pool := range []string{"web", "batch"} {
		for n := 1; n <= 3; n++ {
			first = append(first, &host{Name: fmt.Sprint(pool, "-", n), Pool: pool, Serving: true, Healthy: true, Locked: pool == "batch" && n == 2})
		}
	}
	file, err := state.Open(dir, "fleet", first)
	if err != nil {
		return nil, err
	}
	s := tools.NewServer("fleet", "Hosts behind a load balancer.")
	tools.Add(s, tools.Read("list_hosts", "List a pool's hosts.", mcp.WithString("pool", mcp.Required(), mcp.Enum("web", "batch"))), state.Use(file, fleet.list))
	onHost := func(tool mcp.Tool, change func(fleet, *host) error) {
		mcp.WithString("host", mcp.Required(), mcp.Description("The host's name, such as web-1."))(&tool)
		tools.Add(s, tool, state.Use(file, func(f fleet, in target) (host, error) {
			at := slices.IndexFunc(f, func(h *host) bool { return h.Name == in.Host })
			if at < 0 {
				return host{}, fmt.Errorf("there is no host %.60q", in.Host)
			}
			err := change(f, f[at])
			return *f[at], err
		}))
	}
	onHost(tools.Read("get_health", "Check a host."), fleet.check)
	onHost(tools.Write("drain_host", "Take a host out of the load balancer. Only one host of a pool may be out."), fleet.drain)
	onHost(tools.Write("restart_host", "Restart a host that has been drained.", mcp.WithDestructiveHintAnnotation(true)), fleet.restart)
	onHost(tools.Write("enable_host", "Put a healthy host back in the load balancer."), fleet.enable)
	return s, nil
}

func (f fleet) list(in target) (found listing, _ error) {
	for _, h := range f {
		if h.Pool == in.Pool {
			found.Hosts = append(found.Hosts, *h)
		}
	}
	return found, nil
}

func (fleet) check(h *host) error {
	h.Healthy, h.Booting = h.Booting == 0, max(h.Booting-1, 0)
	return nil
}

func (f fleet) drain(h *host) error {
	if slices.ContainsFunc(f, func(other *host) bool { return other != h && other.Pool == h.Pool && !other.Serving }) {
		return fmt.Errorf("another host of the pool %s is already out", h.Pool)
	}
	h.Serving = false
	return nil
}

func (fleet) restart(h *host) error {
	switch {
	case h.Serving:
		return fmt.Errorf("%s is serving traffic; drain it first", h.Name)
	case h.Locked:
		return fmt.Errorf("%s is locked by a running job", h.Name)
	}
	h.Healthy, h.Booting, h.Restarts = false, bootChecks, h.Restarts+1
	return nil
}

func (fleet) enable(h *host) error {
	if !h.Healthy {
		return fmt.Errorf("%s is not healthy", h.Name)
	}
	h.Serving = true
	return nil
}
