package core

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decodedForSecrets(t *testing.T, text string) any {
	value, err := Decode([]byte(text))
	require.NoError(t, err, text)
	return value
}

func TestSecretsAreFoundAndMaskedAtAnyDepth(t *testing.T) {
	secrets := Secrets{}.With("known-value-0123", "short77x")
	for text, secret := range map[string]string{
		`{"a": [{"b": "it is known-value-0123."}]}`:              "known-value-0123",
		`{"known-value-0123": 1}`:                                "known-value-0123",
		`"try short77x now"`:                                     "short77x",
		`{"receipt": {"apiKey": "plain-value"}}`:                 "plain-value",
		`{"Authorization": "Basic YWxpY2U6cHc="}`:                "YWxpY2U6cHc",
		`{"body": "{\"db\": {\"password\": \"in-json-text\"}}"}`: "in-json-text",
		`"postgres://app:s3cr3t-pw@db/books"`:                    "s3cr3t-pw",
		`"https://x.example/?access_token=abc123def456"`:         "abc123def456",
		`"use sk-abcdefghij0123456789 for it"`:                   "abcdefghij0123456789",
		`"-----BEGIN RSA PRIVATE KEY-----\nMIIEow"`:              "MIIEow",
	} {
		value := decodedForSecrets(t, text)
		assert.NotEmpty(t, secrets.Find(value), text)
		assert.NotContains(t, fmt.Sprint(secrets.MaskValue(value)), secret)
	}
}

func TestBusinessDataIsNoSecret(t *testing.T) {
	secrets := Secrets{}.With("postgres")
	for _, text := range []string{
		`{"next_page_token": "CiAKGjBpNDd2Nmp2"}`, `{"payment_token": "tok_1a2b3c4d"}`, `{"idempotency_key": "9f1c-44ab"}`,
		`{"authorization": "approved"}`, `{"card_authorization": "AUTH-204817"}`, `{"sort_key": "due_date"}`, `{"token": "USDC"}`,
		`"restart postgres tonight"`, `"task-management-and-risk-review"`, `"password: required"`, `{"iban": "DE89370400440532013000"}`,
	} {
		value := decodedForSecrets(t, text)
		assert.Empty(t, secrets.Find(value), text)
		assert.Empty(t, Harvest(value, 10), text)
	}
}

func TestAHarvestedSecretIsKnownWithoutItsName(t *testing.T) {
	harvest := Harvest(decodedForSecrets(t, `{"smtp": {"password": "correct horse"}, "notes": "api_key=0123abcd4567", "host": "mail.example"}`), 10)
	assert.ElementsMatch(t, []string{"correct horse", "0123abcd4567"}, harvest)
	assert.NotEmpty(t, Secrets{}.With(harvest...).Find("a correct horse, surely"))
}

func TestScrubKeepsEveryOtherByte(t *testing.T) {
	assert.Equal(t, `{"n": 1.10, "t": "[secret]!"}`, string(Secrets{}.With(`known"value-0123`).Scrub([]byte(`{"n": 1.10, "t": "known\"value-0123!"}`))))
}

func TestAKnownSecretIsFoundInEachEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	text := func(length int) string {
		out := make([]byte, length)
		for i := range out {
			out[i] = byte(' ' + random.IntN(95))
		}
		return string(out)
	}
	for range 300 {
		secret := text(minDistinct + random.IntN(30))
		secrets, around := Secrets{}.With(secret), text(random.IntN(7))+secret+text(random.IntN(7))
		for _, encoded := range []string{
			around, url.QueryEscape(around), fmt.Sprintf("%x", around), fmt.Sprintf("%X", around),
			base64.StdEncoding.EncodeToString([]byte(around)), base64.URLEncoding.EncodeToString([]byte(around)),
		} {
			require.NotEmpty(t, secrets.Find(encoded), "%q in %q", secret, encoded)
			require.True(t, strings.Contains(secrets.Mask(encoded), Masked))
		}
	}
}
