package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/yamlfile"
)

var (
	masterName        = parser[string]{shape: text.shape, parse: parseMasterName}
	masterNamePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)
)

func parseMasterName(n node) string {
	name := n.Text()
	switch {
	case !n.Present():
	case name == "all":
		n.Errorf("a master cannot be called all, which a step's master key takes for every one")
	case !masterNamePattern.MatchString(name):
		n.Want("one name of up to 63 letters, digits, dots, dashes and underscores, such as ams1")
	}
	return name
}

// checkMasters needs the section bus to have been read.
func (c *Config) checkMasters(n node, fields yamlfile.Fields) {
	salt := c.Salt
	if len(salt.Masters) == 0 {
		return
	}
	n.Require(fields, "config", "name")
	distinct := slices.Compact(slices.Sorted(slices.Values(salt.Masters)))
	switch {
	case len(distinct) < len(salt.Masters):
		fields["masters"].Errorf("salt.masters has a name twice")
	case salt.Name != "" && !slices.Contains(salt.Masters, salt.Name):
		fields["name"].Errorf("%s is not among salt.masters, which has %s: list this master too", salt.Name, strings.Join(salt.Masters, ", "))
	case len(salt.Masters) > 1 && !c.Bus.IsExternal():
		fields["masters"].Errorf("salt.masters needs bus.url, as the instances beside the masters share one NATS cluster")
	}
}
