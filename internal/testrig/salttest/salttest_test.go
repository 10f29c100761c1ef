package salttest

import (
	"strings"
	"testing"
)

// Other packages' tests cover masters and ordinary minions of every line.
func TestProxyAndCommands(t *testing.T) {
	master := StartMaster(t, Lines(t)[0], "")
	master.WritePillar("top.sls", "base: {'*': [site]}")
	master.WritePillar("site.sls", "site: ams")
	master.NewProxy("switch1", "").Start()
	if out, err := master.Salt("--out=txt", "-t", "60", "switch1", "pillar.get", "site"); err != nil || !strings.Contains(out, "switch1: ams") {
		t.Errorf("salt: %q, %v", out, err)
	}
	if out, err := master.NewMinion("web1", "grains: {role: web}").Call("--out=txt", "grains.get", "role"); err != nil || !strings.Contains(out, "local: web") {
		t.Errorf("salt-call: %q, %v", out, err)
	}
	if out, err := master.Key("--list", "accepted"); err != nil || !strings.Contains(out, "web1") {
		t.Errorf("salt-key: %q, %v", out, err)
	}
}
