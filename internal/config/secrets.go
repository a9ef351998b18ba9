package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/core"
)

// maxPerValue bounds how many credentials are picked out of one value by their shape.
const maxPerValue = 64

// Secrets lists every credential in the configuration: keys, tokens, passwords in URLs, and the values of
// query parameters, arguments and variables with a secret-looking name.
func (c *Config) Secrets() []string {
	found := append([]string{c.APIKey, c.MemoriaKey, c.Temporal.APIKey, c.OIDC.ClientSecret}, c.hidden...)
	found = append(found, secretsIn(c.Database.URL)...)
	found = append(found, secretsIn(c.Tracing.Endpoint)...)
	found = append(found, secretsIn(c.Memoria)...)
	for _, provider := range append([]Provider{c.LLM.Provider}, c.LLM.Fallbacks...) {
		found = append(found, provider.Secrets()...)
	}
	for _, source := range c.Sources {
		found = append(found, source.secrets()...)
	}
	for _, receiver := range c.Receivers {
		found = append(found, receiver.secrets()...)
	}
	return distinct(found)
}

// Secrets lists the credentials that are sent to the provider.
func (p Provider) Secrets() []string {
	return distinct(slices.Concat([]string{p.APIKey}, secretsIn(p.BaseURL), secretsIn(p.ChatPath), core.Harvest(p.ExtraBody, maxPerValue)))
}

func (s Source) secrets() []string {
	found := append(secretsIn(s.URL), s.Token)
	for name, value := range s.Env {
		if found = append(found, secretsIn(value)...); secretLooking(name) {
			found = append(found, value)
		}
	}
	flag := ""
	for _, arg := range s.Args {
		found = append(found, secretsIn(arg)...)
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
			continue
		}
		if secretLooking(flag) {
			found = append(found, arg)
		}
		flag = ""
	}
	return found
}

// namedValue matches NAME=VALUE in a query, a command's argument or a Postgres connection string.
var namedValue = regexp.MustCompile(`([\w-]+) *= *(?:'([^']*)'|([^\s&?]+))`)

// secretsIn finds the credentials inside a longer value, both as written and as decoded.
func secretsIn(text string) []string {
	found := core.Harvest(text, maxPerValue)
	if address, err := url.Parse(text); err == nil && address.User != nil {
		password, set := address.User.Password()
		if !set && strings.HasPrefix(address.Scheme, "http") {
			password = address.User.Username() // https://TOKEN@host
		}
		found = append(found, password)
	}
	for _, groups := range namedValue.FindAllStringSubmatch(text, -1) {
		if value := groups[2] + groups[3]; secretLooking(groups[1]) {
			decoded, _ := url.QueryUnescape(value)
			found = append(found, value, decoded)
		}
	}
	return found
}

// credentialName widens core.SecretName: in tool results a "key" is usually data, but in a configuration it is not.
var credentialName = regexp.MustCompile(`(?i)(password|passwd|secret|token|(^|[_-])(key|pass|pat|auth|sig|signature)|_pwd)(_?\d+)?$`)

func secretLooking(name string) bool {
	return core.SecretName(name) || credentialName.MatchString(name)
}

func distinct(values []string) []string {
	return slices.DeleteFunc(core.SortedSet(values), func(value string) bool { return value == "" })
}
