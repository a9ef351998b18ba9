package config

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/core"
)

const (
	maxFileSize = 1 << 20
	// apiKeyVariable overrides the key of the first model.
	apiKeyVariable = "AGENT_API_KEY"

	defaultPort          = 9753
	defaultRetryFor      = 15 * time.Minute
	defaultSessionLife   = 12 * time.Hour
	defaultMaxRounds     = 25
	defaultSourceTimeout = 60 * time.Second
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Load reads the file at path. If there is none, the error matches fs.ErrNotExist.
func Load(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse reads data as the file called name. Its error lists every problem, one a line, as "file:line: key: cause".
func Parse(name string, data []byte) (*Config, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is over the limit of 1 MiB", name)
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	doc, tree, err := parseDocument(name, []byte(lineEnds.Replace(string(text))))
	if err != nil {
		return nil, err
	}

	c := &Config{Port: defaultPort, Path: path, Dir: filepath.Dir(path), doc: doc}
	r := &reader{config: c, report: report{doc: doc}}
	r.decode("", tree, reflect.ValueOf(c).Elem())
	r.check()
	if err := r.err(); err != nil {
		return nil, err
	}
	c.fillDefaults()
	c.resolvePaths()
	return c, nil
}

// Default is the configuration of an installation with no file.
func Default() *Config {
	dir, _ := os.Getwd() // empty if the folder is gone, and then paths stay relative
	c := &Config{Port: defaultPort, Dir: dir}
	c.fillDefaults()
	return c
}

func (c *Config) fillDefaults() {
	c.AgentID = cmp.Or(c.AgentID, "default")
	c.Host = cmp.Or(c.Host, "127.0.0.1")
	c.SessionLife.Duration = cmp.Or(c.SessionLife.Duration, defaultSessionLife)
	c.fillOperations()

	override := strings.TrimSpace(os.Getenv(apiKeyVariable))
	c.hidden = append(c.hidden, c.APIKey, c.LLM.APIKey, c.MemoriaKey) // overridden keys are still keys
	c.MemoriaKey = cmp.Or(memoriaKeyOverride(), c.MemoriaKey)
	c.APIKey = cmp.Or(override, c.APIKey)
	c.LLM.APIKey = cmp.Or(override, c.LLM.APIKey, c.APIKey)
	c.LLM.RetryFor.Duration = cmp.Or(c.LLM.RetryFor.Duration, defaultRetryFor)
	c.LLM.MaxRounds = cmp.Or(c.LLM.MaxRounds, defaultMaxRounds)

	if c.Temporal.Address != "" {
		c.Temporal.Namespace = cmp.Or(c.Temporal.Namespace, "default")
	}
	c.Temporal.Namespace = cmp.Or(c.Temporal.Namespace, "countersign")

	for i := range c.Sources {
		source := &c.Sources[i]
		source.Namespace = cmp.Or(source.Namespace, core.Everywhere)
		source.Timeout.Duration = cmp.Or(source.Timeout.Duration, defaultSourceTimeout)
	}
}

func (c *Config) resolvePaths() {
	c.eachPath(func(_ string, path *string) {
		if !filepath.IsAbs(*path) {
			*path = filepath.Join(c.Dir, *path)
		}
	})
}

// eachPath visits every value that names a file or a folder.
func (c *Config) eachPath(visit func(key string, path *string)) {
	for name, path := range map[string]*string{
		"tls_ca_file": &c.Temporal.CAFile, "tls_cert_file": &c.Temporal.CertFile, "tls_key_file": &c.Temporal.KeyFile,
	} {
		if *path != "" {
			visit("temporal."+name, path)
		}
	}
	if c.Audit.KeyFile != "" {
		visit("audit.key_file", &c.Audit.KeyFile)
	}
	for i := range c.Sources {
		source, key := &c.Sources[i], element("mcp_source", i)
		if strings.Contains(source.Command, "/") {
			visit(key+".command", &source.Command)
		}
		for name, paths := range map[string][]string{"read": source.Sandbox.Read, "write": source.Sandbox.Write} {
			for j := range paths {
				visit(element(key+".sandbox."+name, j), &paths[j])
			}
		}
	}
}
