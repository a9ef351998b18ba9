package config

import (
	"os"
	"strings"
)

// memoriaKeyVariable overrides memoria_admin_key.
const memoriaKeyVariable = "MEMORIA_ADMIN_KEY"

func memoriaKeyOverride() string { return strings.TrimSpace(os.Getenv(memoriaKeyVariable)) }

func (r *reader) checkMemoria() {
	c := r.config
	r.checkHeaderValue("memoria_admin_key", c.MemoriaKey)
	if r.given("server", c.Memoria) {
		r.checkHTTPURL("server", c.Memoria)
	}
}
