package temporalweb

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/temporalio/sqlparser"
)

func TestNarrowKeepsWhatWasAsked(t *testing.T) {
	for asked, want := range map[string]string{
		"":                         "(a = 1)",
		"GROUP BY ExecutionStatus": "(a = 1) group by ExecutionStatus",
		"`CountersignStatus`=\"waiting\" OR b STARTS_WITH 'x' ORDER BY StartTime DESC": "(a = 1) AND (CountersignStatus = 'waiting' or b starts_with 'x') order by StartTime desc",
	} {
		got, err := narrow(asked, "a = 1")
		require.NoError(t, err, asked)
		assert.Equal(t, want, got)
	}
	for _, asked := range []string{"b = 1) OR (b = 2", "b = 1 UNION SELECT * FROM t", "b = 1 LIMIT 1", strings.Repeat(" ", maxQuery+1)} {
		_, err := narrow(asked, "a = 1")
		assert.Error(t, err, asked)
	}
}

func TestNoQueryGetsOutFromUnderTheCondition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"b = 1", "b = 1", " OR ", " OR ", " AND ", "(", ")", "'", `"`, "`", `\`, "--", "/*", "*/", "#", ";", "\n", "\x00", "b = ", " group by b", "not "}
	accepted := 0
	for range 50_000 {
		var asked string
		for range 1 + random.IntN(7) {
			asked += pieces[random.IntN(len(pieces))]
		}
		narrowed, err := narrow(asked, "a = 1")
		if err != nil {
			continue
		}
		parsed, err := sqlparser.Parse("select * from t where " + narrowed)
		if err != nil {
			continue // Temporal refuses it too.
		}
		accepted++
		outermost := parsed.(*sqlparser.Select).Where.Expr
		if both, isAnd := outermost.(*sqlparser.AndExpr); isAnd {
			outermost = both.Left
		}
		require.Equal(t, "(a = 1)", sqlparser.String(outermost), "%q became %q", asked, narrowed)
	}
	assert.Greater(t, accepted, 1000)
}
