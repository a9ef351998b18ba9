package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

const (
	signedReceiver = "[[notify]]\nurl = \"https://ops.example/hook\"\nsecret = \"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\"\n"
	slackReceiver  = "[[notify]]\nurl = \"https://chat.example/services/T1/B2/abcdefghijklmnopqrstuvwx\"\nformat = \"slack\"\n"
)

func TestReceiversSubscribe(t *testing.T) {
	c := mustParse(t, signedReceiver+slackReceiver+signedReceiver+"namespace = \"org/acme\"\nevents = [\"Request.*\"]\n")
	all, slack, narrow := c.Subscriptions()[0], c.Subscriptions()[1], c.Subscriptions()[2]
	assert.True(t, all.Wants("task.succeeded", "org/other"))
	assert.False(t, slack.Wants("task.succeeded", "org/other"))
	assert.True(t, slack.Wants(core.NotifyOpened, "org/other"))
	assert.True(t, narrow.Wants(core.NotifyClosed, "org/acme/dept/hr"))
	assert.False(t, narrow.Wants(core.NotifyClosed, "org/acmeish"))
	assert.False(t, narrow.Wants("task.failed", "org/acme"))
	assert.NotEqual(t, all.Receiver, narrow.Receiver)
	assert.Subset(t, c.Secrets(), []string{"MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", c.Receivers[1].URL, "abcdefghijklmnopqrstuvwx"})
}

func TestBadReceiversAreRefused(t *testing.T) {
	for text, message := range map[string]string{
		"[[notify]]\nformat = \"slack\"":                                 "notify[0].url: must be a URL",
		"[[notify]]\nurl = \"https://ops.example\"":                      "notify[0].secret: must be 24 or more",
		"[[notify]]\nurl = \"https://ops.example\"\nsecret = \"abcd\"":   "notify[0].secret: must be 24 or more",
		"[[notify]]\nurl = \"https://ops.example\"\nformat = \"e-mail\"": "notify[0].format: must be one of",
		slackReceiver + "secret = \"abcd\"":                              "does not apply to Slack",
		signedReceiver + "events = [\"request.open\"]":                   "notify[0].events[0]: matches no event",
		signedReceiver + "events = []":                                   "must not be empty",
		signedReceiver + "namespace = \"\"":                              "notify[0].namespace",
		signedReceiver + signedReceiver:                                  "notify[1].url: is already the url for this namespace on line 1",
	} {
		_, err := Parse("agent.toml", []byte(text))
		require.ErrorContains(t, err, message, text)
	}
}
