package control

import (
	"testing"
	"time"
)

func TestSession(t *testing.T) {
	now := time.Now()
	session := newSession("token", "Zoë. O'Neil", now.Add(time.Hour))
	if user, valid := readSession("token", session, now); !valid || user != "Zoë. O'Neil" {
		t.Errorf("got %q, %v", user, valid)
	}
	if _, valid := readSession("token", session, now.Add(time.Hour)); valid {
		t.Error("a session outlived its time")
	}
	if _, valid := readSession("rotated", session, now); valid {
		t.Error("a session outlived its token")
	}
	for i := range session {
		for _, altered := range []string{session[:i], session[:i] + string(session[i]^1) + session[i+1:]} {
			if _, valid := readSession("token", altered, now); valid {
				t.Errorf("%q passed for %q", altered, session)
			}
		}
	}
}
