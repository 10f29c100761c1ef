package service

import (
	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/service/config"
)

// Approvers returns those whom the config lets answer approvals.
func (p *Project) Approvers() approval.People { return approversIn(p.config) }

func approversIn(cfg *config.Config) approval.People {
	people := approval.People{HasOthers: cfg.Admin.OIDC.Issuer != "", Names: namesOfPeople(&cfg.Admin)}
	for _, name := range cfg.Admin.UserNames() {
		user := cfg.Admin.Users[name]
		if user.Email != "" {
			people.Names = append(people.Names, user.Email)
		}
		if user.Role == control.RoleOperator || user.Role == control.RoleAdmin {
			people.Users = append(people.Users, audit.Actor{Name: name, Email: user.Email, Groups: user.Groups, Verified: true})
		}
	}
	return people
}
