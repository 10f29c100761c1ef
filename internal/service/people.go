package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/watch"
	"github.com/natron/natron/internal/store"
)

// A registrar keeps the users and the provider in step with the config and with the
// files of their secrets. It goes by itself, so that no broken rule keeps anyone in.
type registrar struct {
	*Service
	// config is the last one that had no mistake.
	config  *config.Config
	people  control.People
	err     error
	pollers map[string]*watch.Poller
}

func (s *Service) openRegistrar() part {
	r := &registrar{
		Service: s,
		config:  s.project.config,
		people:  s.project.creds.People,
	}
	r.follow()
	return polling(r.reloadIfDue, r.reload)
}

func (r *registrar) reloadIfDue() {
	if r.isDue() {
		r.reload()
	}
}

// isDue also says yes after a failure, since what mends one, such as a chown, need not show as a change.
func (r *registrar) isDue() bool {
	seen := map[watch.State]bool{}
	for _, poller := range r.pollers {
		seen[poller.Poll()] = true
	}
	return seen[watch.Changed] || r.err != nil && !seen[watch.Changing]
}

// follow polls the files that the people come from, and no others.
func (r *registrar) follow() {
	pollers := map[string]*watch.Poller{}
	for _, source := range append(r.config.PeopleSecrets(), r.configFile()) {
		if path := source.File(); canBeReadAgain(source) {
			pollers[path] = cmp.Or(r.pollers[path], watch.NewPoller(path))
		}
	}
	r.pollers = pollers
}

func (r *registrar) configFile() config.Secret { return config.SecretIn(r.project.Path()) }

func (r *registrar) reload() {
	if canBeReadAgain(r.configFile()) {
		if newer, err := config.Load(r.project.Path()); err == nil { // the reloader reports mistakes
			r.config = newer
		}
	}
	r.follow()

	people, err := r.config.ReadPeople(*r.adminToken.Load(), r.readSecret)
	changes := changesBetween(r.people, people)
	isNewFailure := err != nil && (r.err == nil || r.err.Error() != err.Error())
	if changes != "" {
		r.scrub(people)
		r.control.SetPeople(people)
	}
	r.people = people
	r.err = err
	r.peopleError.Store(&err)

	if isNewFailure {
		r.recordReload("admin.users", "", err)
		r.log.Error("reload failed; that way in is closed until it is mended", "error", err)
	}
	if changes != "" {
		r.recordReload("admin.users", changes, nil)
		r.log.Info("users reloaded", "changes", changes)
	}
}

// readSecret gives a pipe's content as the start has read it.
func (r *registrar) readSecret(source config.Secret) (string, error) {
	if source.File() != "" && !canBeReadAgain(source) {
		value, wasRead := r.project.creds.ByFile[source.File()]
		if !wasRead {
			return "", errors.New(source.File() + " is no regular file, so it is read only at a start")
		}
		return value, nil
	}
	return source.Read()
}

// scrub has the scrubber learn the people's secrets before they are used.
func (r *registrar) scrub(people control.People) {
	var secrets []string
	for _, user := range people.Users {
		secrets = append(secrets, user.Token)
	}
	if people.Provider != nil {
		secrets = append(secrets, people.Provider.ClientSecret)
	}
	isShort := func(secret string) bool { return len(secret) < config.MinScrubbed }
	store.Of(r.bus).Scrubber.Learn(slices.DeleteFunc(secrets, isShort)...)
}

// changesBetween says what differs, with no secret in it. It is empty if nothing does.
func changesBetween(older, newer control.People) string {
	var changes []string
	gone := map[string]control.User{}
	for _, user := range older.Users {
		gone[user.Name] = user
	}
	for _, user := range newer.Users {
		before, isKept := gone[user.Name]
		delete(gone, user.Name)
		switch {
		case !isKept:
			changes = append(changes, fmt.Sprintf("added %s as %s", user.Name, user.Role))
		case before.Role != user.Role:
			changes = append(changes, fmt.Sprintf("changed %s from %s to %s", user.Name, before.Role, user.Role))
		case !reflect.DeepEqual(before, user):
			changes = append(changes, "changed "+user.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		changes = append(changes, "removed "+name)
	}
	if !reflect.DeepEqual(older.Provider, newer.Provider) {
		changes = append(changes, "changed admin.oidc")
	}
	return strings.Join(changes, ", ")
}
