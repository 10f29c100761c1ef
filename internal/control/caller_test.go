package control

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
)

var team = People{
	Users: []User{
		{Name: "ada", Role: RoleOperator, Groups: []string{"leads"}, Token: "ada-token", Email: "Ada@example.com", Slack: "UADA"},
		{Name: "kate", Role: RoleAdmin, Email: "kate@example.com"},
		{Name: "wall", Role: RoleViewer, Token: "wall-token-that-is-long-enough"},
	},
	Provider: &Provider{
		Issuer:       "https://id.example.com",
		ClientSecret: "client-secret",
		Roles:        map[string]Role{"sre": RoleOperator, "platform": RoleAdmin, "staff@example.com": RoleViewer},
	},
}

// teamWith returns the team with a change to ada.
func teamWith(change func(ada *User)) People {
	changed := People{Users: slices.Clone(team.Users), Provider: team.Provider}
	change(&changed.Users[0])
	return changed
}

// A notebook stands in for the audit record.
type notebook struct {
	mu    sync.Mutex
	notes []Note
}

func (b *notebook) add(note Note) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes = append(b.notes, note)
}

// take returns the notes since the last call.
func (b *notebook) take() []Note {
	b.mu.Lock()
	defer b.mu.Unlock()
	notes := b.notes
	b.notes = nil
	return notes
}

// controlOfTeam returns a Control with no reactor. Its bus may be nil.
func controlOfTeam(b *bus.Bus) (*Control, *notebook) {
	book := &notebook{}
	return New(Config{Bus: b, Token: "sesame", People: team, Record: book.add}), book
}

func busForSessions(t *testing.T) *bus.Bus {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	b, err := bus.Open(t.Context(), conn, bus.Options{Logger: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

func holderOfToken(t *testing.T, ctl *Control, token string) *Caller {
	t.Helper()
	caller, err := ctl.Authenticate(Attempt{Token: token, Via: ViaAPI})
	if err != nil {
		t.Fatalf("%s: %v", token, err)
	}
	return caller
}

func TestOnlyATokenMakesACaller(t *testing.T) {
	ctl, _ := controlOfTeam(nil)
	for _, wrong := range []string{"", "sesam", "sesame ", "Sesame", "ada", "client-secret"} {
		if _, err := ctl.Authenticate(Attempt{Token: wrong}); KindOf(err) != Unauthenticated {
			t.Errorf("%q gave %v", wrong, err)
		}
	}
	if got := holderOfToken(t, ctl, "sesame").Named("").Person(); got.Name != "admin" || got.Role != RoleAdmin || got.Verified {
		t.Errorf("the admin token gave %+v", got)
	}
	if got := holderOfToken(t, ctl, "ada-token").Person(); got.Name != "ada" || got.Role != RoleOperator || !got.Verified {
		t.Errorf("ada's token gave %+v", got)
	}
	if _, err := New(Config{}).Authenticate(Attempt{}); err == nil {
		t.Error("an empty token was let in")
	}
}

func TestOnlyTheAdminTokenGivesALabel(t *testing.T) {
	ctl, _ := controlOfTeam(nil)
	labelled := holderOfToken(t, ctl, "sesame").Named("ada").Person()
	if labelled.Name != "ada" || labelled.Verified || labelled.IsAmong([]string{"ada", "leads"}) {
		t.Errorf("a label counts as a person: %+v", labelled)
	}

	ada := holderOfToken(t, ctl, "ada-token")
	if !ada.Named("ada").May(PermRetry) || !ada.Person().IsAmong([]string{"leads"}) {
		t.Error("ada may not give her own name, or is not in her group")
	}
	poser := ada.Named("kate")
	if err := poser.require(PermRead, ""); KindOf(err) != Forbidden || poser.Name() != "ada" {
		t.Errorf("under another's name, ada is %s and gets %v", poser.Name(), err)
	}
}

func TestASlackUserIsKnownOnlyByID(t *testing.T) {
	ctl, book := controlOfTeam(nil)
	if ada := ctl.SlackUser("UADA"); ada.Name() != "ada" || ada.Via() != ViaSlack || !ada.May(PermAnswer) {
		t.Errorf("got %+v", ada.Person())
	}
	for _, id := range []string{"", "ada", "uada", "UOTHER"} {
		err := ctl.SlackUser(id).require(PermRead, "")
		notes := book.take()
		if KindOf(err) != Forbidden || len(notes) != 1 || notes[0].Allowed || notes[0].By.Name != "slack:"+id {
			t.Errorf("%q gave %v, and the notes %+v", id, err, notes)
		}
	}
}

func TestAChangeToAUserReachesTheirCallers(t *testing.T) {
	ctl, _ := controlOfTeam(nil)
	ada := holderOfToken(t, ctl, "ada-token")
	wall := holderOfToken(t, ctl, "wall-token-that-is-long-enough")
	ctl.SetPeople(teamWith(func(ada *User) { ada.Role = RoleViewer }))

	if ada.May(PermRetry) || !wall.May(PermRead) {
		t.Error("the change missed ada, or reached another")
	}
	err := holderOfToken(t, ctl, "ada-token").require(PermRetry, "")
	if KindOf(err) != Forbidden || !strings.Contains(err.Error(), "role operator") {
		t.Errorf("got %v", err)
	}
	if err := ctl.SetToken("ada-token"); err == nil || holderOfToken(t, ctl, "ada-token").May(PermSend) {
		t.Error("a user's token became the admin token")
	}
}
