package config

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"countersign/internal/core"
)

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// check reports bad values. It runs before the defaults are filled in.
func (r *reader) check() {
	c := r.config
	_, notIP := netip.ParseAddr(c.Host)
	r.require(notIP == nil || hostName.MatchString(c.Host), "host", "must be an IP address or a host name, with no scheme, port or brackets")
	r.require(c.Port >= 0 && c.Port <= 65535, "port", "must be from 1 to 65535, or 0 for any free port")
	r.checkHeaderValue("agent_id", c.AgentID)
	r.checkHeaderValue("api_key", c.APIKey)
	r.checkSignIn()
	r.checkMemoria()
	r.checkLLM()
	r.checkDatabase()
	r.checkTemporal()
	r.checkSources()
	r.checkBoundary()
	r.checkReceivers()
	r.checkOperations()
	c.eachPath(func(key string, path *string) {
		r.require(*path != "", key, "must not be empty")
		r.require(!strings.HasPrefix(*path, "~"), key, "~ is not expanded; write ${HOME}")
	})
}

func (r *reader) checkDatabase() {
	text := r.config.Database.URL
	if text == "" || strings.Contains(text, "=") && !strings.Contains(text, "://") {
		return // the driver reads the form "host=… dbname=…"
	}
	address, err := url.Parse(text)
	r.require(err == nil && strings.Contains(text, "://") && (address.Scheme == "postgres" || address.Scheme == "postgresql"),
		"database.url", "must be a URL such as postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded")
}

func (r *reader) checkTemporal() {
	t := r.config.Temporal
	if !r.given("temporal.address", t.Address) {
		for name, set := range map[string]bool{
			"api_key": t.APIKey != "", "tls": t.TLS, "tls_ca_file": t.CAFile != "",
			"tls_cert_file": t.CertFile != "", "tls_key_file": t.KeyFile != "", "tls_server_name": t.ServerName != "",
		} {
			r.require(!set, "temporal."+name, "applies only to an outside Temporal; set address too")
		}
		return
	}
	r.require(isHostAndPort(t.Address), "temporal.address", "must be HOST:PORT, such as temporal.example.com:7233")
	r.require(r.given("database.url", r.config.Database.URL) || r.faulty["database"], "temporal.address",
		"an outside Temporal needs an outside Postgres too; set url in [database]")
	r.checkHeaderValue("temporal.api_key", t.APIKey)
	cert, key := r.given("temporal.tls_cert_file", t.CertFile), r.given("temporal.tls_key_file", t.KeyFile)
	r.require(key || !cert, "temporal.tls_key_file", "is required with tls_cert_file")
	r.require(cert || !key, "temporal.tls_cert_file", "is required with tls_key_file")
}

func isHostAndPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	_, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && host != "" && !strings.ContainsAny(host, "/ ")
}

func (r *reader) checkHTTPURL(key, text string) {
	address, err := url.Parse(text)
	r.require(err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" && !strings.Contains(text, " "),
		key, "must be a URL that starts with http:// or https://, with special characters percent-encoded")
}

func (r *reader) checkHeaderValue(key, value string) {
	r.require(value == strings.TrimSpace(value) && !strings.ContainsFunc(value, unicode.IsControl),
		key, "must not hold a line break, or start or end with a space")
}

// checkPositive refuses a number below 1, unless the key is absent.
func (r *reader) checkPositive(key string, value int) {
	r.require(value > 0 || !r.doc.has(key), key, "must be 1 or more")
}

// checkNamespace keeps an empty one, as from an empty variable, from quietly meaning the whole company.
func (r *reader) checkNamespace(key string, namespace core.Namespace) {
	r.require(!r.doc.has(key) || namespace.Check() == nil, key, `must be a path of up to 255 bytes, such as "org/acme/dept/finance", or "*"`)
}

// checkChoice refuses a value that is neither empty nor one of choices.
func checkChoice[T ~string](r *reader, key string, value T, choices ...T) {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(string(choice))
	}
	r.require(value == "" || slices.Contains(choices, value), key, "must be one of %s", strings.Join(quoted, ", "))
}
