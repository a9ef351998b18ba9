// Package staff is three pretend systems that know a company's people, each served over MCP:
// the company's directory, and those of HR and IT.
package staff

import (
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/internal/state"
	"countersign/examples/internal/tools"
)

type request struct {
	Employee string `json:"employee"`
	LastDay  string `json:"last_day"`
	System   string `json:"system"`
}

// add serves a tool about one employee's record.
func add[Record any](s *server.MCPServer, file *state.File[map[string]*Record], tool mcp.Tool, change func(*Record, request) error) {
	mcp.WithString("employee", mcp.Required(), mcp.Description("The employee's id: E-1001 or E-1002."))(&tool)
	tools.Add(s, tool, state.Use(file, func(all map[string]*Record, in request) (record Record, err error) {
		found := all[in.Employee]
		if found == nil {
			return record, fmt.Errorf("there is no employee %.60q", in.Employee)
		}
		if change != nil {
			err = change(found, in)
		}
		return *found, err
	}))
}

type person struct {
	Name   string `json:"name"`
	Email  string `json:"email"`
	Listed bool   `json:"listed"`
}

// NewDirectory opens the company's directory, kept in dir.
func NewDirectory(dir string) (*server.MCPServer, error) {
	file, err := state.Open(dir, "directory", map[string]*person{
		"E-1001": {"Maren Okafor", "maren@acme.example", true}, "E-1002": {"林雨桐", "yutong@acme.example", true},
	})
	s := tools.NewServer("directory", "The company's list of its people.")
	add(s, file, tools.Read("get_person", "Get an employee's name and e-mail address."), nil)
	add(s, file, tools.Write("unlist_person", "Take an employee off the company's list."), func(p *person, _ request) error {
		p.Listed = false
		return nil
	})
	return s, err
}

type contract struct {
	Since   string `json:"since"`
	LastDay string `json:"last_day" jsonschema:"Empty while the contract has no end."`
}

// NewHR opens HR's contracts, kept in dir.
func NewHR(dir string) (*server.MCPServer, error) {
	file, err := state.Open(dir, "hr", map[string]*contract{"E-1001": {Since: "2021-03-01"}, "E-1002": {Since: "2024-09-16"}})
	s := tools.NewServer("hr", "Employment contracts.")
	add(s, file, tools.Read("get_contract", "Get an employee's contract."), nil)
	add(s, file, tools.Write("end_contract", "End an employee's contract, and their pay with it.", mcp.WithDestructiveHintAnnotation(true),
		mcp.WithString("last_day", mcp.Required(), mcp.Pattern(`^\d{4}-\d\d-\d\d$`), mcp.Description("A date such as 2027-01-31.")),
	), func(c *contract, in request) error {
		if c.LastDay != "" {
			return fmt.Errorf("the contract already ends on %s", c.LastDay)
		}
		c.LastDay = in.LastDay
		return nil
	})
	return s, err
}

type equipment struct {
	Systems []string `json:"systems" jsonschema:"Those that the employee can sign in to."`
	Laptop  string   `json:"laptop"`
}

// NewIT opens IT's accounts and devices, kept in dir.
func NewIT(dir string) (*server.MCPServer, error) {
	file, err := state.Open(dir, "it", map[string]*equipment{
		"E-1001": {[]string{"mail", "vpn", "ledger"}, "LT-0417"}, "E-1002": {[]string{"mail", "source-control"}, "LT-0562"},
	})
	s := tools.NewServer("it", "Accounts and devices.")
	add(s, file, tools.Read("get_access", "Get the systems that an employee can sign in to, and their laptop."), nil)
	add(s, file, tools.Write("revoke_access", "Close an employee's account on one system.", mcp.WithDestructiveHintAnnotation(true),
		mcp.WithString("system", mcp.Required()),
	), func(e *equipment, in request) error {
		if !slices.Contains(e.Systems, in.System) {
			return fmt.Errorf("they have no account on %.60q", in.System)
		}
		e.Systems = slices.DeleteFunc(slices.Clone(e.Systems), func(system string) bool { return system == in.System })
		return nil
	})
	return s, err
}
