package config

import (
	"regexp"
	"strings"

	"countersign/internal/core"
)

var sourceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (r *reader) checkSources() {
	firstLine := map[string]int{}
	for i, source := range r.config.Sources {
		key := element("mcp_source", i)
		r.require(source.Name != "", key+".name", "is required")
		r.require(sourceName.MatchString(source.Name), key+".name", "must be up to 64 ASCII letters, digits, _ and -")
		r.require(source.Name != core.MemorySource, key+".name", "is the name of the built-in memory; choose another")
		if line, taken := firstLine[source.Name]; taken {
			r.add(key+".name", "is already the name of the source on line %d", line)
		} else {
			firstLine[source.Name] = r.doc.lineOf(key)
		}
		r.checkNamespace(key+".namespace", source.Namespace)
		for j, role := range source.Roles {
			if role != core.RoleEveryone {
				r.checkRole(element(key+".roles", j), role)
			}
		}
		r.checkConnection(key, source)
	}
}

func (r *reader) checkConnection(key string, source Source) {
	remote, local := r.given(key+".url", source.URL), r.given(key+".command", source.Command)
	switch {
	case remote && local:
		r.add(key+".command", "a source has either url or command, not both")
	case remote:
		r.checkHTTPURL(key+".url", source.URL)
		r.checkHeaderValue(key+".token", source.Token)
		checkChoice(r, key+".transport", source.Transport, "http", "sse")
		for name, set := range map[string]bool{
			"args": len(source.Args) > 0, "env": len(source.Env) > 0, "trusted": source.Trusted, "sandbox": source.Sandbox.grantsAny(),
		} {
			r.require(!set, key+"."+name, "applies only to a source with a command")
		}
	case local:
		r.require(strings.Contains(source.Command, "/") || !strings.Contains(source.Command, " "), key+".command",
			"must be the program alone; put its arguments in args")
		r.require(source.Transport == "", key+".transport", "applies only to a source with a url")
		r.require(!source.Trusted || !source.Sandbox.grantsAny(), key+".sandbox", "has no effect, since trusted = true turns the sandbox off")
		for name := range source.Env {
			r.require(name != "" && !strings.ContainsAny(name, "=\x00"), child(key+".env", name), "is not a name for an environment variable")
		}
	default:
		r.add(key+".url", "a source needs either url or command")
	}
}

func (s Sandbox) grantsAny() bool { return len(s.Read) > 0 || len(s.Write) > 0 || s.Network }

func (r *reader) checkRole(key, role string) {
	r.require(core.CheckName("role", role) == nil, key, `must be the name of one role, such as "controller"`)
}
