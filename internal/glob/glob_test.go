package glob

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The cases were recorded from Python's fnmatch.
func TestMatchCases(t *testing.T) {
	f, err := os.Open("testdata/tag-patterns.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows := 0
	for dec := json.NewDecoder(f); dec.More(); rows++ {
		var row struct {
			Pattern         string
			Matches, Misses []string
		}
		if err := dec.Decode(&row); err != nil {
			t.Fatal(err)
		}
		for _, tag := range slices.Concat(row.Matches, row.Misses) {
			if got, want := Match(row.Pattern, tag), slices.Contains(row.Matches, tag); got != want {
				t.Errorf("Match(%q, %q) = %t", row.Pattern, tag, got)
			}
		}
	}
	if rows == 0 {
		t.Fatal("no cases")
	}
}

func random(r *rand.Rand, alphabet string, most int) string {
	runes := []rune(alphabet)
	var b strings.Builder
	for range r.IntN(most + 1) {
		b.WriteRune(runes[r.IntN(len(runes))])
	}
	return b.String()
}

func TestMatchAgreesWithPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("install python3 to compare with fnmatch")
	}
	r := rand.New(rand.NewPCG(1, 1))
	pairs := make([][2]string, 20_000)
	for i := range pairs {
		pairs[i] = [2]string{random(r, `ab**?[[]]!-/é\`, 6), random(r, `aab]-!/é[\`, 3)}
	}
	input, _ := json.Marshal(pairs)
	python := exec.Command("python3", "-W", "ignore", "-c",
		"import fnmatch, json, sys; print(json.dumps([fnmatch.fnmatchcase(s, p) for p, s in json.load(sys.stdin.buffer)]))")
	python.Stdin = strings.NewReader(string(input))
	output, err := python.Output()
	var want []bool
	if err != nil || json.Unmarshal(output, &want) != nil || len(want) != len(pairs) {
		t.Fatalf("python: %v", err)
	}
	for i, p := range pairs {
		if got := Match(p[0], p[1]); got != want[i] {
			t.Errorf("Match(%q, %q) = %t", p[0], p[1], got)
		}
	}
}

func TestQuoteMatchesOnlyItself(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		a, b := random(r, "a*?[]!", 4), random(r, "a*?[]!", 4)
		if !Match(Quote(a), a) || Match(Quote(a), b) != (a == b) {
			t.Fatalf("Quote(%q) = %q, tried on %q", a, Quote(a), b)
		}
	}
}

func TestIndexAgreesWithMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var index Index[string]
	held := map[string]bool{}
	for range 3000 {
		if pattern := random(r, "aabé/*?[", 4); r.IntN(3) == 0 {
			index.Delete(pattern)
			delete(held, pattern)
		} else {
			index.Put(pattern, pattern)
			held[pattern] = true
		}
		tag := random(r, "abé/[", 4)
		var want []string
		for pattern := range held {
			if Match(pattern, tag) {
				want = append(want, pattern)
			}
		}
		slices.Sort(want)
		if got := slices.Sorted(index.Matching(tag)); !slices.Equal(got, want) {
			t.Fatalf("Matching(%q) = %q, want %q", tag, got, want)
		}
	}
}
