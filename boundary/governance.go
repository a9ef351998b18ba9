package boundary

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// Red line 3, governance. No call can change policy, users, skills, approvals or the audit log.
// Those change only through the API, with a key, or in the files and the database. So a call may
// not address the API or name the files, and no source may hold a key or the database's address.

// Installation is what the gate must know about Countersign itself.
type Installation struct {
	// Hosts are this machine's names and addresses, and Port is the API's.
	Hosts []string
	Port  int
	// PublicURL, if set, leads to the API as well.
	PublicURL string
	// Paths are the data folder and the configuration file.
	Paths []string
	// Local are the sources that run on this machine, to which Paths mean those files.
	Local []string
	// Insiders say, by source, how it could act on Countersign.
	Insiders map[string]string
	Secrets  core.Secrets
}

func checkGovernance(g *Gate, tool *Tool, call judged, verdict *Verdict) {
	if how := g.self.Insiders[tool.Source]; how != "" {
		verdict.deny(LineGovernance, "source %s could change Countersign itself: %s", tool.Source, how)
		return
	}
	local, reach := slices.Contains(g.self.Local, tool.Source), ""
	core.Walk(call.args, func(_ string, leaf any) {
		text, _ := leaf.(string)
		if slices.ContainsFunc(findURLs(text), g.self.Serves) || hostAndPort.MatchString(text) && g.self.Serves(text) {
			reach = "Countersign's own address"
		} else if local && g.self.owns(text) {
			reach = "Countersign's own data or configuration"
		}
	})
	if reach != "" {
		verdict.deny(LineGovernance, "an argument of %s names %s", tool.FullName(), reach)
	}
}

var hostAndPort = regexp.MustCompile(`^[^\s/]+:\d+(?:[/?#]|$)`)

// Serves reports whether a URL, or a host with its port, leads to this installation's API.
func (i Installation) Serves(link string) bool {
	if hostAndPort.MatchString(link) {
		link = "http://" + link
	}
	host, port := endpoint(link)
	publicHost, publicPort := endpoint(i.PublicURL)
	return port != 0 && (port == i.Port && i.IsThisMachine(host) || port == publicPort && host == publicHost)
}

func endpoint(link string) (host string, port int) {
	parsed, err := url.Parse(link)
	if err != nil {
		return "", 0
	}
	port, _ = strconv.Atoi(cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]))
	return strings.TrimSuffix(strings.ToLower(parsed.Hostname()), "."), port
}

// IsThisMachine reports whether host is a name or address of the machine that Countersign runs on.
func (i Installation) IsThisMachine(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap()
		return address.IsLoopback() || address.IsUnspecified() || slices.Contains(i.Hosts, address.String())
	}
	// Resolvers also read 127.1, 0x7f000001 and 2130706433 as addresses.
	numeric := strings.HasPrefix(host, "0x") || strings.Trim(host, "0123456789.") == ""
	return numeric || host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.Contains(i.Hosts, host)
}

func (i Installation) owns(text string) bool {
	file := strings.TrimPrefix(text, "file://")
	if !strings.HasPrefix(file, "/") {
		return false
	}
	file = path.Clean(file)
	return slices.ContainsFunc(i.Paths, func(own string) bool { return file == own || strings.HasPrefix(file, own+"/") })
}
