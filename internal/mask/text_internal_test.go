package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFindAssignmentAgreesWithItsExpression(t *testing.T) {
	pieces := []string{"password", "api_key", "pass", "Token", "x", "é", "1", "-", ".", "_", ":", ":", "=", " ", "\t", `"`, "'", `\`, "{", ","}
	random := rand.New(rand.NewPCG(1, 2))
	found := 0
	for range 20_000 {
		var line strings.Builder
		for range random.IntN(10) {
			line.WriteString(pieces[random.IntN(len(pieces))])
		}
		want := assignment.FindStringIndex(line.String())
		if got := findAssignment(line.String()); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", line.String(), got, want)
		}
		if want != nil {
			found++
		}
	}
	if found < 1000 {
		t.Errorf("only %d lines had an assignment", found)
	}
}
