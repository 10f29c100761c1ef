package expression_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A fleet is a scope whose step first has lazy returns, each said to take size bytes.
type fleet struct {
	minions, size int
	eager         bool
	failure       error
	loads         int
}

func (f *fleet) Lookup(string, []string) (any, error) {
	minions := mapping{}
	for i := range f.minions {
		returned := value.NewLazy(func() (any, int, error) {
			f.loads++
			return mapping{"n": i, "text": strings.Repeat("x", f.size)}, f.size, f.failure
		})
		minions[fmt.Sprint("m", i)] = mapping{"status": "ok", "jid": "1", "return": returned}
	}
	steps := mapping{"first": mapping{"ok": true, "minions": minions}}
	if f.eager {
		return value.LoadAll(steps)
	}
	return steps, nil
}

func (*fleet) Now() time.Time { return time.Time{} }

func withMinions(t *testing.T, source string) *expression.Expr {
	t.Helper()
	return compile(t, "let m = steps.first.minions; "+source)
}

func TestLazyValuesAreLoadedOnlyWhereSeen(t *testing.T) {
	for source, loads := range map[string]int{
		`steps.first.ok`:                                         0,
		`summary(steps.first)`:                                   0,
		`len(filter(values(m), .status == "failed"))`:            0,
		`"m1" in m and keys(m)[0] in m and m != nil and m != {}`: 0,
		`map(toPairs(m), #[1].status)`:                           0,
		`keys(groupBy(values(m), .status))`:                      0,
		`m.m1.return.n + m.m1.return.n`:                          1,
		`m.m1?.return ?? 1`:                                      1,
		`m.m1`:                                                   1,
		`values(m.m1)`:                                           1,
		`toPairs(m.m1)`:                                          1,
		`get(m.m1, "return").n`:                                  1,
		`toJSON(m.m1) + string(m.m1)`:                            1,
		`m.m1 == {status: "ok", jid: "1", return: {n: 1, text: ""}}`: 1,
		`first(values(m) | sortBy(.status))`:                         1,
		`map(1..5, m.m1.return.n + #)`:                               1,
		`len(uniq([m.m1, m.m2, m.m1]))`:                              2,
		`m.m1 in values(m)`:                                          3,
		`sum(values(m), .return.n)`:                                  3,
		`groupBy(values(m), .status)`:                                3,
		`toJSON(fromPairs(toPairs(m)).m1)`:                           1,
		`summary(values(m))`:                                         3,
	} {
		e := withMinions(t, source)
		want, err := e.Eval(&fleet{minions: 3, eager: true})
		if err != nil {
			t.Errorf("%s: %v", source, err)
		}
		lazy := &fleet{minions: 3}
		got, err := e.Eval(lazy)
		if err != nil || !reflect.DeepEqual(got, want) || lazy.loads != loads {
			t.Errorf("%s: got %v and %v in %d loads, want %v in %d", source, got, err, lazy.loads, want, loads)
		}
	}
}

func TestLimitCountsWhatIsHeld(t *testing.T) {
	for source, isRefused := range map[string]bool{
		`count(values(m), .return.n > 1)`:               false,
		`map(keys(m), ({minion: #, n: m[#].return.n}))`: false,
		`all(values(m), any(values(.return), # != 0))`:  false,
		`m`:                            true,
		`len(toJSON(m))`:               true,
		`len(map(values(m), .return))`: true,
	} {
		f := &fleet{minions: 100, size: 1 << 20}
		_, err := withMinions(t, source).Eval(f)
		if isRefused && (!strings.Contains(fmt.Sprint(err), "limit of 32 MiB of returns") || f.loads > 33) {
			t.Errorf("%s: got %v after %d loads", source, err, f.loads)
		}
		if !isRefused && err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

// A return that could not be read must not count as nil, or a condition on it might hold.
func TestFailedLoadFailsTheExpression(t *testing.T) {
	for _, source := range []string{`m.m0.return == nil`, `m`, `summary(m.m0)`} {
		_, err := withMinions(t, source).Eval(&fleet{minions: 1, failure: sinks.Unreachable(errors.New("away"))})
		if _, isUnreachable := errors.AsType[*sinks.UnreachableError](err); !isUnreachable {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
