package config

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strings"

	"countersign/internal/core"
)

// Formats of a notification.
const (
	FormatWebhook = "webhook"
	FormatSlack   = "slack"
)

const (
	secretPrefix = "whsec_"
	// minSigningKey is the least that Standard Webhooks allows, in bytes.
	minSigningKey = 24
	// minURLToken is the shortest end of a path that is taken for a credential.
	minURLToken = 16
)

// Receiver is one place that notifications are sent to.
type Receiver struct {
	URL       string         `toml:"url"`
	Secret    string         `toml:"secret"`
	Format    string         `toml:"format"`
	Events    []string       `toml:"events"`
	Namespace core.Namespace `toml:"namespace"`
}

// Slack reports whether the receiver takes Slack's format.
func (r Receiver) Slack() bool { return r.Format == FormatSlack }

// Subscription is what the receiver is told of. Its id stays the same when the secret or the events change.
func (r Receiver) Subscription() core.Subscription {
	wanted := core.Subscription{Namespace: cmp.Or(r.Namespace, core.Everywhere), Types: core.NotifyTypes}
	wanted.Receiver = core.Digest(r.URL, string(wanted.Namespace))[:12]
	if len(r.Events) > 0 {
		wanted.Types = nil
		for _, pattern := range r.Events {
			wanted.Types = append(wanted.Types, typesMatching(pattern)...)
		}
	} else if r.Slack() {
		wanted.Types = core.NotifyAttention
	}
	return wanted
}

// Subscriptions lists what each receiver is told of.
func (c *Config) Subscriptions() (all []core.Subscription) {
	for _, receiver := range c.Receivers {
		all = append(all, receiver.Subscription())
	}
	return all
}

func typesMatching(pattern string) []string {
	return slices.DeleteFunc(slices.Clone(core.NotifyTypes), func(name string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), name)
		return !matches
	})
}

// secrets include a Slack URL, as whoever has it can post to the channel.
func (r Receiver) secrets() []string {
	found := append(secretsIn(r.URL), r.Secret, strings.TrimPrefix(r.Secret, secretPrefix))
	if address, err := url.Parse(r.URL); err == nil && r.Slack() {
		if found = append(found, r.URL); len(path.Base(address.Path)) >= minURLToken {
			found = append(found, path.Base(address.Path))
		}
	}
	return found
}

func (r *reader) checkReceivers() {
	firstLine := map[string]int{}
	for i, receiver := range r.config.Receivers {
		key := element("notify", i)
		r.checkHTTPURL(key+".url", receiver.URL)
		checkChoice(r, key+".format", receiver.Format, FormatWebhook, FormatSlack)
		if receiver.Slack() {
			r.require(receiver.Secret == "", key+".secret", "does not apply to Slack, whose URL is the secret")
		} else if !r.faulty[key+".format"] {
			signingKey, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(receiver.Secret, secretPrefix))
			r.require(err == nil && len(signingKey) >= minSigningKey, key+".secret",
				"must be %d or more random bytes in base64, as from `openssl rand -base64 32`; for Slack, set format = \"slack\" instead", minSigningKey)
		}
		r.checkNamespace(key+".namespace", receiver.Namespace)
		r.require(!r.doc.has(key+".events") || len(receiver.Events) > 0, key+".events", "must not be empty; leave it out for the default")
		for j, pattern := range receiver.Events {
			r.require(len(typesMatching(pattern)) > 0, element(key+".events", j), "matches no event; they are %s", strings.Join(core.NotifyTypes, ", "))
		}
		if id := receiver.Subscription().Receiver; firstLine[id] != 0 {
			r.add(key+".url", "is already the url for this namespace on line %d; list all its events there", firstLine[id])
		} else {
			firstLine[id] = r.doc.lineOf(key)
		}
	}
}
