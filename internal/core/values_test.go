package core

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const trials = 2000

// dice makes the same random values on each run.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(1, 2))} }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) text() (text string) {
	for range d.IntN(8) {
		text += d.pick("a", "Z", " ", "é", "发", "😀", "\n", "\x1b", "\u009b", "\u202e", "\U000e0041", `"`, `\`, "<")
	}
	return text
}

// number draws from few digits, so that two often have one value in different spellings.
func (d dice) number() json.Number {
	return json.Number(d.pick("", "-") + d.pick("0", "1", "10", "100", "9007199254740993") + d.pick("", ".0", ".1", ".10", ".01") + d.pick("", "", "e1", "E-1", "e+2", "e0"))
}

func (d dice) value(depth int) any {
	switch kind := d.IntN(6); {
	case kind == 0 && depth > 0:
		return []any{d.value(depth - 1), d.value(depth - 1)}
	case kind <= 2 && depth > 0:
		return map[string]any{d.text(): d.value(depth - 1), d.text(): d.value(depth - 1)}
	case kind == 3:
		return d.number()
	}
	return []any{d.text(), d.text(), true, nil}[d.IntN(4)]
}

func decoded(t *testing.T, text string) any {
	t.Helper()
	value, err := Decode([]byte(text))
	require.NoError(t, err)
	return value
}

func TestCanonicalJSONLosesNothing(t *testing.T) {
	d := newDice()
	for range trials {
		value := d.value(3)
		spaced, err := json.MarshalIndent(value, "", " ")
		require.NoError(t, err)
		canonical, err := Canonical(spaced)
		require.NoError(t, err)
		direct, _ := Encode(value)
		require.Equal(t, string(direct), string(canonical))
		require.Equal(t, value, decoded(t, string(canonical)))
	}
}

func TestDecodeTakesExactlyOneValue(t *testing.T) {
	for _, text := range []string{"", "{} {}", "1,2", "{}]", "NaN", "0042"} {
		_, err := Decode([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestFingerprintsAgreeExactlyWhenNumbersAreEqual(t *testing.T) {
	d, equal := newDice(), 0
	for range trials {
		a, b := d.number(), d.number()
		exactA, _ := new(big.Rat).SetString(string(a))
		exactB, _ := new(big.Rat).SetString(string(b))
		same := Fingerprint("t", map[string]any{"n": []any{a}}) == Fingerprint("t", map[string]any{"n": []any{b}})
		require.Equal(t, exactA.Cmp(exactB) == 0, same, "%s and %s", a, b)
		if same && a != b {
			equal++
		}
	}
	assert.Positive(t, equal)
	assert.NotEqual(t, Fingerprint("t", map[string]any{"n": json.Number("0")}), Fingerprint("t", map[string]any{"n": "0"}))
	assert.Equal(t, json.Number("1e99999999999"), NormalNumber("1e99999999999"))
}

func TestDigestsKeepTheirPartsApart(t *testing.T) {
	assert.NotEqual(t, Digest("ab", "c"), Digest("a", "bc"))
	assert.NotEqual(t, Digest("a"), Digest("a", ""))
	call := Call{TaskID: "t", N: 1, Tool: "ledger.pay", Pin: "pin", Args: []byte(`{"amount":1.0}`)}
	for _, change := range []func(*Call){
		func(c *Call) { c.N++ }, func(c *Call) { c.TaskID = "u" }, func(c *Call) { c.Tool = "bank.pay" },
		func(c *Call) { c.Pin = "" }, func(c *Call) { c.Args = []byte(`{"amount":1.00}`) },
	} {
		other := call
		change(&other)
		assert.NotEqual(t, call.ContentDigest(), other.ContentDigest())
	}
}

func TestTheWalksMeetTheSameLeaves(t *testing.T) {
	d := newDice()
	for range trials {
		value := d.value(3)
		var listed, mapped, walked []any
		Leaves(value, func(_, _ string, leaf any) { listed = append(listed, leaf) })
		require.Equal(t, value, MapLeaves(value, func(_ string, leaf any) any { mapped = append(mapped, leaf); return leaf }))
		Walk(value, func(_ string, leaf any) { walked = append(walked, leaf) })
		require.ElementsMatch(t, listed, mapped)
		require.Subset(t, walked, listed)
	}
	var paths []string
	Leaves(decoded(t, `{"memo": "x", "lines": [{"amount": 1}, 2]}`), func(path, key string, _ any) { paths = append(paths, path+" "+key) })
	assert.Equal(t, []string{"lines[0].amount amount", "lines[1] lines", "memo memo"}, paths)
}

func TestTextIsMadeSafeAndCutWhole(t *testing.T) {
	d := newDice()
	for range trials {
		text, limit := d.text(), d.IntN(12)
		printable := Printable(text)
		require.False(t, strings.ContainsAny(printable, "\n\x1b\u009b\u202e\U000e0041"), printable)
		require.Equal(t, printable, Printable(printable))
		prefix := Prefix(text, limit)
		require.True(t, utf8.ValidString(prefix) && strings.HasPrefix(text, prefix), "%q", prefix)
		require.LessOrEqual(t, len(prefix), limit)
		require.Greater(t, len(prefix), min(limit, len(text))-utf8.UTFMax)
		require.Equal(t, prefix != text, strings.HasSuffix(Shorten(text, limit), "…"))
	}
	assert.Equal(t, "Büro 发票\\u000a\uFFFD", Printable("Büro 发票\n\x9b"))
}

func TestWords(t *testing.T) {
	for name, want := range map[string]string{
		"getHTTPStatus": "[get http status]", "get_and-purge": "[get and purge]", "DROP_TABLE": "[drop table]",
		"v2PayNow": "[v pay now]", "löscheKonto": "[lösche konto]", "__": "[]",
	} {
		assert.Equal(t, want, fmt.Sprint(Words(name)))
	}
}

func TestCallNumbers(t *testing.T) {
	n, ok := CallNumber("task", CallID("task", 12))
	assert.True(t, ok)
	assert.Equal(t, 12, n)
	for _, id := range []string{"other.12", "12", "task.", "task.x", "task.99999999999"} {
		_, ok := CallNumber("task", id)
		assert.False(t, ok, id)
	}
	assert.NotEqual(t, IdempotencyKey("task.1"), IdempotencyKey("task.2"))
	// A call that is open during an upgrade must be sent again with the key that it had.
	assert.Equal(t, "4ee84dfa-2322-59c7-8b1e-9dad3d59e50b", IdempotencyKey("task.1"))
}
