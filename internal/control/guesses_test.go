package control

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWrongTokensAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctl, book := controlOfTeam(nil)
		try := func(token, from string, want error) {
			t.Helper()
			if _, err := ctl.Authenticate(Attempt{Token: token, From: from}); !errors.Is(err, want) {
				t.Fatalf("%q from %s: got %v, want %v", token, from, err, want)
			}
		}
		for i := range 3 * maxGuesses { // as from a script with an old token, or none
			try("stale", fmt.Sprintf("[2001:db8::1]:%d", i), ErrWrongToken)
			try("", "[2001:db8::1]:1", ErrWrongToken)
		}
		try("sesame", "[2001:db8::1]:1", nil)
		for i := range maxGuesses - 1 {
			try(fmt.Sprint("wrong", i), fmt.Sprintf("[2001:db8::%d]:1", i), ErrWrongToken)
		}

		try("another", "[2001:db8::ff]:1", errTooManyGuesses)
		try("sesame", "[2001:db8::ff]:1", errTooManyGuesses)
		try("wall-token-that-is-long-enough", "[2001:db8::ff]:1", nil)
		try("sesame", "[2001:db8:1::1]:1", nil)
		try("sesame", "192.0.2.1:1", nil)
		if notes := book.take(); len(notes) != maxGuesses || strings.Contains(fmt.Sprint(notes), "stale") {
			t.Errorf("the record has %+v", notes)
		}
		time.Sleep(guessPeriod)
		try("sesame", "[2001:db8::ff]:1", nil)
	})
}

func TestStrangersCannotFillTheRecordOrMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctl, book := controlOfTeam(nil)
		const strangers = 2 * maxGuessers
		for i := range strangers {
			_, _ = ctl.Authenticate(Attempt{Token: "wrong", Via: ViaAPI, From: fmt.Sprintf("10.0.%d.%d:1", i/256, i%256)})
		}
		if notes := book.take(); len(notes) != maxRefusals+1 || len(ctl.guesses.wrong) != maxGuessers {
			t.Errorf("there are %d notes, and %d addresses in memory", len(notes), len(ctl.guesses.wrong))
		}

		_ = holderOfToken(t, ctl, "ada-token").require(PermSend, strings.Repeat("x", 1<<20))
		if notes := book.take(); len(notes) != 1 || len(notes[0].Target) > 200 {
			t.Error("a person's refusal is crowded out, or is kept at any length")
		}

		time.Sleep(refusalPeriod)
		synctest.Wait()
		notes := book.take()
		if len(notes) != 1 || !strings.HasSuffix(notes[0].Reason, fmt.Sprint(strangers-maxRefusals)) || len(ctl.refusals.counts) > 0 {
			t.Errorf("the hour ends with %+v", notes)
		}
	})
}
