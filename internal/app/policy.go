package app

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"countersign/boundary"
	"countersign/internal/config"
	"countersign/internal/core"
)

// CheckPolicy compiles the configuration's rules. A fault names its file and line.
func CheckPolicy(cfg *config.Config) error {
	_, err := compile(cfg, boundary.Installation{})
	return err
}

func compile(cfg *config.Config, self boundary.Installation) (*boundary.Policy, error) {
	settings := boundary.Settings{Overrides: cfg.Boundary.Overrides, Rules: cfg.Boundary.Rules, AllowedSkills: cfg.Boundary.AllowedSkills}
	for _, source := range cfg.Sources {
		settings.Sources = append(settings.Sources, source.SourcePolicy)
	}
	policy, faults := boundary.Compile(settings, self)
	var located []error
	for _, fault := range faults {
		located = append(located, cfg.ErrorAt(fault.Key, fault.Err))
	}
	return policy, errors.Join(located...)
}

// PrivatePaths are the files that no source may see.
func PrivatePaths(cfg *config.Config, dataDir string) []string {
	var paths []string
	for _, path := range []string{dataDir, cfg.Path, cfg.Audit.KeyFile} {
		if path == "" {
			continue
		}
		absolute, _ := filepath.Abs(path)
		paths = append(paths, absolute)
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
			paths = append(paths, resolved)
		}
	}
	return slices.Compact(paths)
}

// installation gathers the ways in which a tool could reach Countersign itself.
func (d *Data) installation(ctx context.Context, port int) (boundary.Installation, error) {
	cfg := d.opts.Config
	self := boundary.Installation{
		Hosts: ownHosts(cfg.Host), Port: port, PublicURL: cfg.PublicURL, Paths: PrivatePaths(cfg, d.Dir), Secrets: d.secrets, Insiders: map[string]string{},
	}
	for _, source := range cfg.Sources {
		if address, err := url.Parse(source.URL); source.Command != "" || err == nil && self.IsThisMachine(address.Hostname()) {
			self.Local = append(self.Local, source.Name)
		}
		how, err := d.insider(ctx, self, source)
		if err != nil {
			return self, err
		}
		if how != "" {
			self.Insiders[source.Name] = how
			d.log.Warn("no call to this source is allowed, as it could change Countersign itself", "source", source.Name, "how", how)
		}
	}
	return self, nil
}

func (d *Data) insider(ctx context.Context, self boundary.Installation, source config.Source) (string, error) {
	given := slices.Concat([]string{source.URL, source.Token}, source.Args, slices.Collect(maps.Values(source.Env)))
	for _, text := range given {
		switch {
		case text == "":
			continue
		case self.Serves(text):
			return "it is given Countersign's own address", nil
		case strings.Contains(text, d.databaseURL):
			return "it is given Countersign's database", nil
		}
		for _, candidate := range append(core.IssuedKeys(text), text, text[strings.LastIndexAny(text, " =:")+1:]) {
			if isKey, err := d.Users.IsKey(ctx, candidate); err != nil || isKey {
				return "it is given a Countersign key", err
			}
		}
	}
	return "", nil
}

func ownHosts(configured string) []string {
	name, _ := os.Hostname()
	hosts := []string{strings.ToLower(configured), strings.ToLower(name)}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, isIP := address.(*net.IPNet); isIP {
			hosts = append(hosts, network.IP.String())
		}
	}
	return hosts
}
