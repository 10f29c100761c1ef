package control

import (
	"testing"
	"time"
)

func TestOnlyTheTokenMakesACaller(t *testing.T) {
	ctl := New(Config{Token: "sesame"})
	for _, wrong := range []string{"", "sesam", "sesame ", "Sesame"} {
		if _, err := ctl.Authenticate(Attempt{Token: wrong}); err == nil {
			t.Errorf("%q passed for the token", wrong)
		}
	}

	caller, err := ctl.Authenticate(Attempt{Token: "sesame"})
	if err != nil || caller.Named("").Name() != "admin" {
		t.Fatalf("the token gave %+v", caller)
	}
	resumed, known := ctl.Resume(caller.Named("Ada").Session(time.Now().Add(time.Hour)))
	if !known || resumed.Name() != "Ada" {
		t.Errorf("Ada's session gave %+v", resumed)
	}
}

func TestNobodyGetsInWithoutAToken(t *testing.T) {
	ctl := New(Config{})
	if _, err := ctl.Authenticate(Attempt{}); err == nil {
		t.Error("an empty token was let in")
	}
	if _, known := ctl.Resume(newSession("", "Ada", time.Now().Add(time.Hour))); known {
		t.Error("a session signed with an empty token was let in")
	}
}
