package mask

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/value"
)

func TestBetween(t *testing.T) {
	for _, test := range []struct {
		plain, masked string
		want          Copies
	}{
		{`"web01"`, `"web01"`, nil},
		{`"hunter2"`, `"********"`, Copies{"hunter2"}},
		{`1234`, `"********"`, Copies{"1234"}},
		{`"me:ab@db, you:cd@db"`, `"me:********@db, you:********@db"`, Copies{"ab", "cd"}},
		{`"aHVudGVyMg=="`, `"KioqKioqKio="`, Copies{"aHVudGVyMg=="}},
		{`["web02","web01"]`, `["web01","web02","web03"]`, nil},
		{`{"hunter2":true}`, `{"********":true}`, Copies{"hunter2"}},
		{`{"token":{"port":"80","id":"long-enough"}}`, `{"token":{"port":"********","id":"********"}}`, Copies{"long-enough"}},
	} {
		plain, _ := value.Decode([]byte(test.plain))
		masked, _ := value.Decode([]byte(test.masked))
		if got := Between(plain, masked); !slices.Equal(got, test.want) {
			t.Errorf("%s and %s: got %q, want %q", test.plain, test.masked, got, test.want)
		}
	}
}

func TestACopyIsHiddenHoweverItIsQuoted(t *testing.T) {
	pieces := []string{"a", "B", "7", "é", " ", `"`, `\`, "&", "/", "<", "\x1b", "%"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		secret := "Q"
		for range 3 + random.IntN(10) {
			secret += pieces[random.IntN(len(pieces))]
		}
		secret += "Z"
		text := fmt.Sprintf("x%s, %q, %s", secret, secret, url.QueryEscape(secret))
		data, _ := json.Marshal(map[string]any{"note": []string{text}, secret: 1})
		copies := Between(secret, Hidden).With(Copies{"another"}).In(data)
		shown := copies.Text(text) + string(copies.MaskJSON(data)) + copies.MaskError(errors.New(text)).Error()
		if len(copies) != 1 || strings.ContainsAny(shown, "QZ") {
			t.Fatalf("%q: with %q, got %s", secret, copies, shown)
		}
	}
}

func TestShortCopiesAreHiddenOnlyAsWords(t *testing.T) {
	got := Copies{"42", "id"}.MaskJSON([]byte(`{"id":42,"n":421,"text":"pin 42, idle"}`))
	if want := `{"id":"********","n":421,"text":"pin ********, idle"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestTooManyCopiesHideEverything(t *testing.T) {
	var secrets []any
	for i := range 5000 {
		secrets = append(secrets, fmt.Sprint("secret-", i))
	}
	copies := Between(secrets, nil).With(Copies{"more"})
	if got := copies.In([]byte(`"x"`)).Text("secret-4999"); got != Hidden || copies.Size() > maxCopies {
		t.Errorf("got %q, with %d bytes of copies", got, copies.Size())
	}
}

func TestJobCopiesForgetOnlyTheOldest(t *testing.T) {
	var jobs JobCopies
	for i := range 2*jobsKept + 1 {
		jobs.Note(fmt.Sprint(i), Copies{fmt.Sprint("secret-", i)})
	}
	got := jobs.Of([]string{"0", fmt.Sprint(jobsKept + 1)})
	if !slices.Equal(got, Copies{fmt.Sprint("secret-", jobsKept+1)}) {
		t.Errorf("got %q", got)
	}
}
