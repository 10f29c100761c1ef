package control

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/seal"
)

func sessionOfToken(t *testing.T, ctl *Control, token, label string) string {
	t.Helper()
	session, err := ctl.SignIn(Attempt{Token: token, Via: ViaConsole}, label)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func sessionOfIdentity(t *testing.T, ctl *Control, email string, groups ...string) string {
	t.Helper()
	session, err := ctl.SignInAs(Identity{Email: email, EmailVerified: true, Groups: groups}, "")
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// standing says who a session stands for, as in "ada operator [leads]", or "nobody".
func standing(t *testing.T, ctl *Control, session string) string {
	t.Helper()
	caller, err := ctl.Resume(t.Context(), session, "")
	if err != nil && KindOf(err) == Unauthenticated {
		return "nobody"
	}
	if err != nil {
		t.Fatal(err)
	}
	person := caller.Person()
	if !person.Verified {
		person.Name += "?"
	}
	return fmt.Sprintf("%s %s %v", person.Name, person.Role, person.Groups)
}

func TestSessionsFollowTheConfig(t *testing.T) {
	b := busForSessions(t)
	const admin, ada, sam = "Zoë. O'Neil? admin []", "ada operator [leads]", "sam@example.com operator [sre]"
	lowered := *team.Provider
	lowered.Roles = map[string]Role{"sre": RoleViewer}
	withSam := append(slices.Clone(team.Users), User{Name: "sam", Role: RoleViewer, Email: "sam@example.com"})

	for name, test := range map[string]struct {
		people People
		token  string
		// want is for the admin token, ada's token, ada at the provider, and sam, who is no user.
		want [4]string
	}{
		"no change":       {team, "sesame", [4]string{admin, ada, ada, sam}},
		"new admin token": {team, "rotated", [4]string{"nobody", ada, "nobody", "nobody"}},
		"new user token":  {teamWith(func(u *User) { u.Token = "other" }), "sesame", [4]string{admin, "nobody", ada, sam}},
		"no user token":   {teamWith(func(u *User) { u.Token = "" }), "sesame", [4]string{admin, "nobody", ada, sam}},
		"new address":     {teamWith(func(u *User) { u.Email = "a@example.org" }), "sesame", [4]string{admin, ada, "nobody", sam}},
		"lower role":      {teamWith(func(u *User) { u.Role = RoleViewer }), "sesame", [4]string{admin, "ada viewer [leads]", "ada viewer [leads]", sam}},
		"user removed":    {People{team.Users[1:], team.Provider}, "sesame", [4]string{admin, "nobody", "nobody", sam}},
		"user added":      {People{withSam, team.Provider}, "sesame", [4]string{admin, ada, ada, "nobody"}},
		"group lowered":   {People{team.Users, &lowered}, "sesame", [4]string{admin, ada, ada, "sam@example.com viewer [sre]"}},
		"no provider":     {People{team.Users, nil}, "sesame", [4]string{admin, ada, "nobody", "nobody"}},
	} {
		ctl, _ := controlOfTeam(b)
		sessions := []string{
			sessionOfToken(t, ctl, "sesame", "Zoë. O'Neil"),
			sessionOfToken(t, ctl, "ada-token", "kate"),
			sessionOfIdentity(t, ctl, "ADA@example.com", "platform"),
			sessionOfIdentity(t, ctl, "Sam@example.com", "sre"),
		}
		ctl.SetPeople(test.people)
		if err := ctl.SetToken(test.token); err != nil {
			t.Fatal(err)
		}
		for i, session := range sessions {
			if got := standing(t, ctl, session); got != test.want[i] {
				t.Errorf("%s: session %d stands for %s, want %s", name, i, got, test.want[i])
			}
		}
	}
}

func TestASessionNeedsItsOwnKeyAndTime(t *testing.T) {
	b := busForSessions(t)
	ctl, _ := controlOfTeam(b)
	adasKey := tokenKey(&account{User: team.Users[0]})
	emptyKey := tokenKey(&account{})
	later := time.Now().Add(time.Hour)
	if got := standing(t, ctl, seal.Seal(adasKey, session{ID: "1", Proof: proofUserToken, Name: "ada", Expiry: later})); got == "nobody" {
		t.Fatal("this test cannot make a good session")
	}
	for name, sealed := range map[string]string{
		"empty":              "",
		"expired":            seal.Seal(adasKey, session{ID: "1", Proof: proofUserToken, Name: "ada", Expiry: time.Now()}),
		"endless":            seal.Seal(adasKey, session{ID: "1", Proof: proofUserToken, Name: "ada", Expiry: later.AddDate(1, 0, 0)}),
		"another's":          seal.Seal(adasKey, session{ID: "1", Proof: proofUserToken, Name: "wall", Expiry: later}),
		"the admin token's":  seal.Seal(adasKey, session{ID: "1", Proof: proofAdminToken, Name: "ada", Expiry: later}),
		"the provider's":     seal.Seal(adasKey, session{ID: "1", Proof: proofProvider, Name: "kate", Email: "kate@example.com", Expiry: later}),
		"a tokenless user's": seal.Seal(emptyKey, session{ID: "1", Proof: proofUserToken, Name: "kate", Expiry: later}),
	} {
		if got := standing(t, ctl, sealed); got != "nobody" {
			t.Errorf("a session that is %s stands for %s", name, got)
		}
	}
	if got := standing(t, New(Config{Bus: b}), seal.Seal(emptyKey, session{ID: "1", Proof: proofAdminToken, Expiry: later})); got != "nobody" {
		t.Error("a session signed with an empty token was let in")
	}
}

func TestSigningOutReachesEveryInstance(t *testing.T) {
	b := busForSessions(t)
	here, book := controlOfTeam(b)
	there, _ := controlOfTeam(b)
	laptop := sessionOfToken(t, here, "ada-token", "")
	phone := sessionOfToken(t, here, "ada-token", "")
	caller, err := there.Resume(t.Context(), laptop, "")
	if err == nil {
		caller, err = here.Resume(t.Context(), laptop, "")
	}
	if err == nil {
		err = caller.SignOut(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}

	restarted, _ := controlOfTeam(b)
	for i, ctl := range []*Control{here, there, restarted} {
		if standing(t, ctl, laptop) != "nobody" || standing(t, ctl, phone) == "nobody" {
			t.Errorf("instance %d has the wrong sessions", i)
		}
	}
	var actions []string
	for _, note := range book.take() {
		actions = append(actions, note.By.Name+" "+note.Action)
	}
	if got := strings.Join(actions, ", "); got != "ada sign-in, ada sign-in, ada sign-out" {
		t.Errorf("the record has %s", got)
	}
}

func TestNobodyFromTheProviderPassesForAnother(t *testing.T) {
	ctl, book := controlOfTeam(busForSessions(t))
	for _, test := range []struct {
		who  Identity
		want string
	}{
		{Identity{"kate@example.com", false, []string{"sre"}}, "has not verified"},
		{Identity{"", true, []string{"sre"}}, "no e-mail address"},
		{Identity{"kate", true, []string{"sre"}}, "plain ASCII"},
		{Identity{"\u212aate@example.com", true, []string{"sre"}}, "plain ASCII"},
		{Identity{"s\u0430m@example.com", true, []string{"sre"}}, "plain ASCII"},
		{Identity{"sam@example.com ", true, []string{"sre"}}, "plain ASCII"},
		{Identity{"sam@example.com", true, []string{"SRE", "leads", "admin"}}, "has no role"},
	} {
		_, err := ctl.SignInAs(test.who, "192.0.2.1:1")
		notes := book.take()
		if !strings.Contains(fmt.Sprint(err), test.want) || len(notes) != 1 || notes[0].Allowed {
			t.Errorf("%+v: got %v, and the notes %+v", test.who, err, notes)
		}
	}

	session := sessionOfIdentity(t, ctl, "eve@example.com", "ada", "sam@example.com", "staff@example.com", "sre", "leads")
	if got := standing(t, ctl, session); got != "eve@example.com operator [sre staff@example.com leads]" {
		t.Errorf("with groups that are named like people, eve is %s", got)
	}
}

func TestManyGroupsFitInACookie(t *testing.T) {
	ctl, book := controlOfTeam(busForSessions(t))
	var groups []string
	for i := range 500 {
		groups = append(groups, fmt.Sprintf("<%d>", i))
	}
	session := sessionOfIdentity(t, ctl, strings.Repeat("s", 240)+"@example.com", append(groups, "platform")...)
	if got := standing(t, ctl, session); len(session) > 4000 || !strings.Contains(got, " admin [platform ") {
		t.Errorf("a session of %d bytes stands for %s", len(session), got)
	}
	if reason := book.take()[0].Reason; !strings.Contains(reason, "of 501 groups") {
		t.Errorf("the record says only %q", reason)
	}
}

func TestASessionIsNoWayRoundTheLimitOnGuesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // for a clock that stands still
		ctl, _ := controlOfTeam(nil)
		resume := func(token string) error {
			guess := session{Proof: proofAdminToken}.issue(tokenKey(adminAccount(token)))
			_, err := ctl.Resume(t.Context(), guess, "192.0.2.1:1")
			return err
		}
		for i := range maxGuesses {
			if err := resume(fmt.Sprint("wrong", i)); KindOf(err) != Unauthenticated {
				t.Fatal(err)
			}
		}
		if err := resume("sesame"); KindOf(err) != TooMany {
			t.Errorf("got %v", err)
		}
	})
}
