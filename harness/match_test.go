package harness_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/harness"
	"countersign/internal/core"
)

func matcherOf(t testing.TB, writes bool, params string, phrasings ...string) *harness.Matcher {
	compiled, err := harness.Compile(core.Skill{Name: "skill", Params: []byte(params), Phrasings: phrasings}, writes)
	require.NoError(t, err)
	matcher := &harness.Matcher{}
	matcher.Put("skill", compiled)
	return matcher
}

// read returns the parameters that a request gives, as JSON, or "" if it does not match.
func read(matcher *harness.Matcher, request string) string {
	reading, matched := harness.Sole(matcher.Readings(request, &harness.Vocabulary{}))
	if !matched {
		return ""
	}
	params, _ := core.Encode(reading.Params)
	return string(params)
}

func TestWholeRequestsMatch(t *testing.T) {
	matcher := matcherOf(t, false, `{"id": {"type": "string", "pattern": "^INV-[0-9]+$"}}`, "(Show|What is) invoice {id}?", "查询发票{id}")
	for _, request := range []string{
		"Show invoice INV-7", "  SHOW\tinvoice\r\n inv-7 !", "\ufeffPlease, show invoice INV-7.", "What’s invoice INV-7?", "show invoice INV-7, please", "Could you please show invoice INV-7?",
		`Show invoice "INV-7"`, "请查询发票INV-7。", "查询 发票 ＩＮＶ－７",
	} {
		assert.JSONEq(t, `{"id": "INV-7"}`, read(matcher, request), request)
	}
	for _, request := range []string{
		"", " ", "?", "please", "Show invoice", "Do not show invoice INV-7", "Show invoice INV-7 and pay it", "Show invoice INV-7 INV-8", "Show invoice INV-7,INV-8",
		"Show invoice it", "Show invoice PO-7", "Show invoice INV-7x", "Show invoice INV-\u202e7", "Show invoice INV-7\x00", "Show invoice INV-7\xff", "不要查询发票INV-7",
		"Show invoice INV-7" + strings.Repeat(" ", 1<<20), strings.Repeat("“", 600), strings.Repeat("show ", 300),
	} {
		assert.Empty(t, read(matcher, request), core.Shorten(request, 60))
		assert.NotEmpty(t, matcher.Miss(request))
	}
}

func TestSlotsReadOnlyWhatHasOneMeaning(t *testing.T) {
	for schema, cases := range map[string]map[string]string{
		`{"type": "number"}`: {
			"1,204.50": "1204.50", "90071992547409.93": "90071992547409.93", "0.125": "0.125", "１２": "12",
			"1.204": "", "1.204,50": "", "12,50": "", "1 204": "", "007": "", "-5": "", "5k": "", "1e3": "", "$5": "", "100，200": "",
		},
		`{"type": "integer"}`: {"12": "12", "12.5": ""},
		`{"type": "string", "format": "date"}`: {
			"2027-01-31": `"2027-01-31"`, "31 jan 2027": `"2027-01-31"`, "January 31, 2027": `"2027-01-31"`, "2027年1月31日": `"2027-01-31"`,
			"01/02/2027": "", "2027-02-30": "", "tomorrow": "",
		},
		`{"type": "string", "accepts": ["month"]}`:       {"March 2027": `"2027-03"`, "2027年3月": `"2027-03"`, "March": ""},
		`{"type": "string", "format": "email"}`:          {"Ann.Lee+x@example.com": `"Ann.Lee+x@example.com"`, "ann@example": "", "a@b.c, d@e.f": ""},
		`{"type": "string", "enum": ["On Hold"]}`:        {"on  hold": `"On Hold"`, "hold": ""},
		`{"type": "string", "pattern": "^[A-Z0-9]{3}$"}`: {"a1b": `"A1B"`, "all": ""},
		`{"type": "string"}`: {
			`"Rent,  March"`: `"Rent,  March"`, "“房租”": `"房租"`, `'it's {{ x }}'`: `"it's {{ x }}"`, "rent": "", `""`: "", `"a" and "b"`: "",
		},
	} {
		matcher := matcherOf(t, false, `{"v": `+schema+`}`, "use {v} now")
		for typed, want := range cases {
			if want != "" {
				want = `{"v":` + want + `}`
			}
			assert.Equal(t, want, read(matcher, "Use "+typed+" now"), "%s as %s", typed, schema)
		}
	}
}

func TestTwoReadingsAreNoMatch(t *testing.T) {
	const params = `{"a": {"type": "integer"}, "b": {"type": "integer"}}`
	assert.Empty(t, read(matcherOf(t, false, params, "swap {a} {b}", "swap {b} {a}"), "swap 1 2"))
	repeated := matcherOf(t, false, params, "move {a} to {b}, yes {a}")
	assert.JSONEq(t, `{"a": 1, "b": 2}`, read(repeated, "move 1 to 2, yes 1"))
	assert.Empty(t, read(repeated, "move 1 to 2, yes 3"))
}

func TestAQuestionDoesNotStartAWrite(t *testing.T) {
	matcher := matcherOf(t, true, `{"id": {"type": "integer"}}`, "invoice {id} paid", "will you pay {id}?")
	assert.NotEmpty(t, read(matcher, "Invoice 7 paid."))
	assert.NotEmpty(t, read(matcher, "Will you pay 7?"))
	assert.Empty(t, read(matcher, "Invoice 7 paid?"))
	assert.Contains(t, matcher.Miss("Invoice 7 paid?"), "question")
}

func TestRemovedSkillsMatchNoMore(t *testing.T) {
	matcher := matcherOf(t, false, `{}`, "close the books")
	for _, text := range strings.Fields("one two three four five six seven") {
		compiled, err := harness.Compile(core.Skill{Name: "other", Phrasings: []string{text}}, false)
		require.NoError(t, err)
		matcher.Put("other", compiled)
	}
	assert.Equal(t, []string{"{}", "{}", ""}, []string{read(matcher, "close the books"), read(matcher, "seven"), read(matcher, "six")})
	matcher.Remove("skill")
	assert.Empty(t, read(matcher, "close the books"))
}

func TestBadPhrasingsAreRefusedWithTheCause(t *testing.T) {
	for phrasing, want := range map[string]string{
		"pay {vendor}":                          "not among the params",
		"pay everything":                        "has no slot {id}",
		"{id}":                                  "needs a word",
		"(pay|) {id}":                           "needs a word",
		"(pay {id}|settle)":                     "cannot be read",
		"pay {id} {":                            "cannot be read",
		strings.Repeat("(a|b) ", 7) + "go {id}": "more than 64 ways",
	} {
		_, err := harness.Compile(core.Skill{Params: []byte(`{"id": {"type": "integer"}}`), Phrasings: []string{phrasing}}, false)
		assert.ErrorContains(t, err, want, phrasing)
	}
	_, err := harness.Compile(core.Skill{Params: []byte(`{"id": {"accepts": ["anything"]}}`), Phrasings: []string{"pay {id}"}}, false)
	assert.ErrorContains(t, err, `accepts "anything"`)
}

func FuzzMatch(f *testing.F) {
	matcher := matcherOf(f, true, `{"a": {"type": "string"}, "b": {"type": "number"}}`, "post {a} for {b}")
	for _, seed := range []string{`post "x" for 1`, `post "'“1”'" for "'1'"`, "post ' for '", "what's ’s", "post \"\n\" for 1,,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, request string) {
		for _, reading := range matcher.Readings(request, &harness.Vocabulary{}) {
			assert.Contains(t, request, reading.Params["a"])
		}
	})
}
