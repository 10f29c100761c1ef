package mask

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestEveryAssignmentToASensitiveKeyIsHidden(t *testing.T) {
	const value = "VALUE"
	assigns := regexp.MustCompile(`(?i)(?:password|api_key|token)[\w.-]*\\?(?:["']?[ \t]*(?::[ \t]+|=[ \t]*)|["']:)$`)
	pieces := []string{"password", "api_key", "pass", "Token", "x", "é", "1", "-", ".", "_", ":", ":", "=", " ", "\t", `"`, "'", `\`, "{", ","}
	random := rand.New(rand.NewPCG(1, 2))
	found := 0
	for range 60_000 {
		var line strings.Builder
		for range random.IntN(10) {
			line.WriteString(pieces[random.IntN(len(pieces))])
		}
		// An earlier separator would make the key a part of another's value.
		at := assigns.FindStringIndex(line.String())
		if at == nil || strings.ContainsAny(line.String()[:at[0]], ":=") {
			continue
		}
		found++
		if got := Text(line.String() + value); strings.Contains(got, value) {
			t.Fatalf("%q became %q", line.String()+value, got)
		}
	}
	if found < 500 {
		t.Errorf("only %d lines had an assignment", found)
	}
}
