package core

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKnownSecretIsMaskedAndFoundAtAnyDepth(t *testing.T) {
	const secret = `c0rrect "horse" & battery`
	d, secrets := newDice(), Secrets{}.With(secret)
	spellings := []string{secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret))}
	for range trials / 4 {
		innocent, spelled := d.value(2), d.pick(spellings...)
		require.Equal(t, innocent, secrets.MaskValue(innocent))
		require.Empty(t, secrets.Find(innocent))

		planted := d.text() + spelled + d.text()
		value := []any{[]any{innocent, planted}, map[string]any{"a": []any{planted}}, map[string]any{planted: innocent}}[d.IntN(3)]
		require.NotEmpty(t, secrets.Find(value))
		encoded, _ := Encode(value)
		for _, cleaned := range []any{secrets.MaskValue(value), decoded(t, string(secrets.Scrub(encoded))), decoded(t, secrets.Mask(string(encoded)))} {
			Walk(cleaned, func(_ string, leaf any) {
				text, _ := leaf.(string)
				require.NotContains(t, text, spelled)
			})
		}
	}
}

func TestMaskingReachesJSONValuesAndJSONInText(t *testing.T) {
	masked := Secrets{}.MaskValue(decoded(t, `{"db": {"apiKey": "abc", "password": 1234, "port": 5432}, "body": "{\"access_token\": \"abc\"}", "next_page_token": "p2"}`))
	assert.Equal(t, decoded(t, `{"db": {"apiKey": "[secret]", "password": "[secret]", "port": 5432}, "body": "{\"access_token\":\"[secret]\"}", "next_page_token": "p2"}`), masked)
}

func TestSecretsAreKnownByTheirShape(t *testing.T) {
	body := strings.Repeat("x7", 16)
	for _, text := range []string{KeyPrefix + body, "sk-" + body, "Bearer " + body, "postgres://me:" + body + "@db/books", "password=" + body} {
		assert.NotContains(t, Secrets{}.Mask("see "+text+" there"), body)
		assert.NotEmpty(t, Secrets{}.Find(text), text)
		assert.Len(t, Harvest([]any{text, text}, 10), 1, text)
	}
	for _, text := range []string{
		`{"iban": "DE89370400440532013000"}`, `{"authorization": "approved"}`, `{"payment_token": "tok_1234567890"}`,
		`{"memo": "the key account, see https://acme.example:8443/a"}`, `{"idempotency_key": "41d06535-045f"}`,
	} {
		assert.Empty(t, Secrets{}.Find(decoded(t, text)), text)
	}
}
