package expression_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr/builtin"

	"github.com/natron/natron/internal/lang/expression"
)

// calls has the value of each call, as it reads in text.
var calls = map[string]string{
	`trim("_a_", "_") + trim(" b ")`:                "ab",
	`trimPrefix(minion, "web")`:                     "01",
	`trimSuffix(minion, "01")`:                      "web",
	`upper(minion)`:                                 "WEB01",
	`lower("WEB")`:                                  "web",
	`split("a,b,c", ",", 2)`:                        `["a","b,c"]`,
	`splitAfter("a,b", ",")`:                        `["a,","b"]`,
	`replace(minion, "web", "db")`:                  "db01",
	`repeat("a", data.n)`:                           "aaa",
	`indexOf("abab", "b")`:                          "1",
	`lastIndexOf("abab", "b")`:                      "3",
	`hasPrefix(minion, "web")`:                      "true",
	`hasSuffix(minion, "web")`:                      "false",
	`max(data.n, 5)`:                                "5",
	`min(data.n, 5)`:                                "3",
	`abs(-data.n)`:                                  "3",
	`log2(8) == 3`:                                  "true",
	`ceil(1.5) == 2`:                                "true",
	`floor(1.5) == 1`:                               "true",
	`round(1.5) == 2`:                               "true",
	`all(data.nested.list, .up)`:                    "false",
	`any(data.nested.list, .up)`:                    "true",
	`one(data.nested.list, .up)`:                    "true",
	`none(data.nested.list, .up)`:                   "false",
	`map(data.names, # + string(#index))`:           `["b0","a1"]`,
	`filter(data.names, # == "a")`:                  `["a"]`,
	`find(data.names, # < "c")`:                     "b",
	`findIndex(data.names, # < "c")`:                "0",
	`findLast(data.names, # < "c")`:                 "a",
	`findLastIndex(data.names, # < "c")`:            "1",
	`groupBy(1..3, # % 2)`:                          `{"0":[2],"1":[1,3]}`,
	`count(data.nested.list, .up)`:                  "1",
	`count([true, false, data.ok])`:                 "2",
	`concat(data.names, [1])`:                       `["b","a",1]`,
	`flatten([1, data.names])`:                      `[1,"b","a"]`,
	`uniq([1, 2, 1])`:                               "[1,2]",
	`join(data.names, "+")`:                         "b+a",
	`data.names | map(upper(#)) | join()`:           "BA",
	`reduce(data.names, #acc + #, ">")`:             ">ba",
	`sum([1, data.n]) + sum(data.names, len(#))`:    "6",
	`mean([2, data.n])`:                             "2.5",
	`median([1, 2, data.n, 9])`:                     "2.5",
	`first(data.names)`:                             "b",
	`last(data.names)`:                              "a",
	`take(data.names, 1)`:                           `["b"]`,
	`reverse(data.names)`:                           `["a","b"]`,
	`sort(data.names)`:                              `["a","b"]`,
	`sort([1, data.n], "desc")`:                     "[3,1]",
	`sortBy(["bb", "a"], len(#))`:                   `["a","bb"]`,
	`keys(data.ports)`:                              `["22","80"]`,
	`values(data.ports)`:                            `["ssh","http"]`,
	`merge(data.ports, {"80": "web"})`:              `{"22":"ssh","80":"web"}`,
	`toPairs(data.ports)`:                           `[["22","ssh"],["80","http"]]`,
	`fromPairs([["a", data.n]])`:                    `{"a":3}`,
	`merge(fromPairs([["a", 1]]), {b: 2})`:          `{"a":1,"b":2}`,
	`fromJSON(toJSON(fromPairs([["a", "b"]])))`:     `{"a":"b"}`,
	`fromJSON(toJSON(groupBy(data.names, #)))`:      `{"a":["a"],"b":["b"]}`,
	`type(data.n)`:                                  "int",
	`int("12")`:                                     "12",
	`float("1.5")`:                                  "1.5",
	`string(data.n)`:                                "3",
	`toJSON(minion)`:                                `"web01"`,
	`fromJSON('{"a": "b"}').a`:                      "b",
	`fromJSON('{"id": 12}').id`:                     "12",
	`data.names[fromJSON("1")]`:                     "a",
	`toBase64(minion)`:                              "d2ViMDE=",
	`fromBase64("d2ViMDE=")`:                        "web01",
	`len(data.names)`:                               "2",
	`get(data.ports, "22")`:                         "ssh",
	`bitand(data.n, 6)`:                             "2",
	`bitor(data.n, 6)`:                              "7",
	`bitxor(data.n, 6)`:                             "5",
	`bitnand(data.n, 6)`:                            "1",
	`bitnot(data.n)`:                                "-4",
	`bitshl(data.n, 1)`:                             "6",
	`bitshr(data.n, 1)`:                             "1",
	`bitushr(data.n, 1)`:                            "1",
	`glob(minion, "web*")`:                          "true",
	`summary(data.none)`:                            "no result",
	`now()`:                                         "2026-01-05T12:00:00Z",
	`now() - duration("1h")`:                        "2026-01-05T11:00:00Z",
	`duration("90m").Hours()`:                       "1.5",
	`now() - date("2026-01-05") > duration("1h")`:   "true",
	`now().Format("15:04")`:                         "12:00",
	`now().Weekday()`:                               "1",
	`now().Weekday() in 1..5`:                       "true",
	`now().Weekday() in [1, 2]`:                     "true",
	`now().Weekday() == 1 and now().Month() < 2`:    "true",
	`let day = now().Weekday(); day == 1`:           "true",
	`any([now()], #.Month() == 1)`:                  "true",
	`now().Month() == date("2020-01-31").Month()`:   "true",
	`now().Weekday().String()`:                      "Monday",
	`string(now().Month())`:                         "January",
	`timezone("Asia/Tokyo")`:                        "Asia/Tokyo",
	`now().In(timezone("Asia/Tokyo")).Hour()`:       "21",
	`now(timezone("Asia/Tokyo"))`:                   "2026-01-05T21:00:00+09:00",
	`let z = timezone("Asia/Tokyo"); now().In(z)`:   "2026-01-05T21:00:00+09:00",
	`map([now()], #.In(timezone("UTC")).Day())`:     "[5]",
	`now().In(now().Location()).Hour()`:             "12",
	`date("14.08.23", "02.01.06", "Asia/Tokyo")`:    "2023-08-14T00:00:00+09:00",
	`date(timezone("Asia/Tokyo"), "2023-08-14")`:    "2023-08-14T00:00:00+09:00",
	`date("2023-08-14").In(timezone("Asia/Tokyo"))`: "2023-08-14T09:00:00+09:00",
	`date("2023-08-14T10:00:00.123456").Hour()`:     "10",
	`now().In(timezone(data.none ?? "Asia/Tokyo"))`: "2026-01-05T21:00:00+09:00",
}

func TestEveryFunction(t *testing.T) {
	// An expression that names a value which may be lazy is compiled in another way.
	for _, prefix := range []string{"", "let unused = next; "} {
		for source, want := range calls {
			source = prefix + source
			e, err := expression.Compile(source, names)
			if err != nil {
				t.Errorf("%s: %v", source, err)
				continue
			}
			v, err := e.Eval(scope{})
			if got := expression.AsText(v); err != nil || got != want {
				t.Errorf("%s: got %s, %v, want %s", source, got, err, want)
			}
		}
	}
}

func TestNoFunctionIsLeftUncalled(t *testing.T) {
	sources := slices.Collect(maps.Keys(calls))
	for _, name := range builtin.Names {
		if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, name+"(") }) {
			t.Errorf("no test calls %s", name)
		}
	}
}
