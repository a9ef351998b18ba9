package config

import (
	"fmt"
	"os"

	"github.com/pelletier/go-toml/v2"
)

// Load reads the file at path.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads data as if it were the file called name.
func Parse(name string, data []byte) (*Config, error) {
	c := Default()
	c.Path = name
	return c, toml.Unmarshal(data, c)
}

// Default is the configuration of an installation with no file.
func Default() *Config { return &Config{AgentID: "default", Host: "127.0.0.1", Port: 9753} }

// ErrorAt places err at a key such as "boundary.rules[2].when". Indexes start at 0.
func (c *Config) ErrorAt(key string, err error) error {
	return fmt.Errorf("%s: %s: %w", c.Path, key, err)
}

// Secrets lists every credential in the configuration.
func (c *Config) Secrets() []string { return []string{c.APIKey} }
