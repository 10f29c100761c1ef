package service

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/service/config"
)

// unknownStarters warns of names in run_by that let nobody start the rule. A config
// with no people is left alone, as only the admin token starts anything there.
func unknownStarters(cfg *config.Config, set *ruleset.Set) diagnostic.List {
	if !cfg.Admin.HasPeople() {
		return nil
	}
	known := namesOfPeople(&cfg.Admin)
	var warnings diagnostic.List
	for _, rule := range set.Rules() {
		at := diagnostic.Pos{File: rule.File, Line: rule.Line, Col: 1}
		for _, name := range rule.RunBy {
			switch {
			case cfg.Admin.Users[name].Role == control.RoleViewer:
				warnings.BlameConfig(diagnostic.Warnf(at, "run_by names %s, who is a viewer and can start nothing", name))
			case hasOnlyViewers(&cfg.Admin, name):
				warnings.BlameConfig(diagnostic.Warnf(at, "run_by names %s, whose members are all viewers and can start nothing", name))
			case !slices.Contains(known, name) && !mayBeAtProvider(&cfg.Admin, name, known):
				warnings.BlameConfig(diagnostic.Warnf(at, "run_by names %q, but the config has no such user or group: %s", name, suggest.Instead(name, known)))
			}
		}
	}
	return warnings
}

// hasOnlyViewers reports whether a group has members, and none who could start a rule.
func hasOnlyViewers(admin *config.Admin, group string) bool {
	for _, role := range admin.OIDC.Roles {
		if role != control.RoleViewer {
			return false // whoever has that role may be in any group at the provider
		}
	}
	hasMembers := admin.OIDC.Roles[group] != ""
	for _, user := range admin.Users {
		if !slices.Contains(user.Groups, group) {
			continue
		}
		if user.Role != control.RoleViewer {
			return false
		}
		hasMembers = true
	}
	return hasMembers
}

// namesOfPeople lists the users and groups that the config knows.
func namesOfPeople(admin *config.Admin) []string {
	names := slices.AppendSeq(admin.UserNames(), maps.Keys(admin.OIDC.Roles))
	for _, user := range admin.Users {
		names = append(names, user.Groups...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mayBeAtProvider reports whether a name could be an address or a group that only the provider knows.
func mayBeAtProvider(admin *config.Admin, name string, known []string) bool {
	isSlipFor := func(other string) bool { return suggest.IsTypo(name, other) }
	isUnfolded := strings.Contains(name, "@") && name != control.FoldEmail(name)
	return len(admin.OIDC.Roles) > 0 && !isUnfolded && !slices.ContainsFunc(known, isSlipFor)
}

// weakTokens warns of tokens that the limit on failed sign-ins applies to.
func weakTokens(cfg *config.Config, creds config.Credentials) diagnostic.List {
	var warnings diagnostic.List
	check := func(key, token string) {
		if token != "" && len(token) < control.StrongToken {
			const format = "%s has fewer than %d characters, so it could be guessed, and others' wrong tokens can lock it out"
			warnings.Warnf(cfg.At(key), format, key, control.StrongToken)
		}
	}
	if cfg.Admin.HasPeople() {
		check("admin.token", creds.AdminToken)
	}
	for _, user := range creds.People.Users {
		check("admin.users."+user.Name+".token", user.Token)
	}
	return warnings
}
