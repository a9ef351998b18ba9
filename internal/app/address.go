package app

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// URLFile is where a running service leaves its address for the clients beside it.
func URLFile(dataDir string) string { return filepath.Join(dataDir, "url") }

// urlLock is held for as long as the address in URLFile is the service's.
func urlLock(dataDir string, options ...flock.Option) *flock.Flock {
	return flock.New(URLFile(dataDir)+".lock", options...)
}

// publishURL tells the clients beside the service where it is, until the service ends in any way.
func (a *App) publishURL() (withdraw func(), err error) {
	lock := urlLock(a.Dir)
	withdraw = func() {
		os.Remove(URLFile(a.Dir))
		lock.Close()
	}
	if err := os.WriteFile(URLFile(a.Dir), []byte(a.URL+"\n"), 0o600); err != nil {
		return withdraw, err
	}
	return withdraw, lock.Lock()
}

// RunningURL is the address of the service that runs on a data folder, or "" if none does.
// An address that a killed service left behind may be another program's by now, and must get no key.
func RunningURL(dataDir string) string {
	lock := urlLock(dataDir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if abandoned, err := lock.TryRLock(); abandoned || err != nil {
		return ""
	}
	address, _ := os.ReadFile(URLFile(dataDir))
	return strings.TrimSpace(string(address))
}

func (a *App) listen() (net.Listener, error) {
	cfg := a.opts.Config
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.Port)))
	if errors.Is(err, syscall.EADDRINUSE) && !cfg.Has("port") {
		a.log.Warn("the default port is taken, so a free one is used", "port", cfg.Port)
		listener, err = net.Listen("tcp", net.JoinHostPort(cfg.Host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set another host or port in agent.toml", err)
	}
	a.onClose(func() { listener.Close() })
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	a.URL, a.port = "http://"+address.String(), address.Port
	return listener, nil
}

// PublicURL is what links for people start with.
func (a *App) PublicURL() string { return cmp.Or(a.opts.Config.PublicURL, a.URL) }
