package chat

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"gopkg.in/yaml.v3"
)

func TestManifestAsksForWhatTheDoorNeeds(t *testing.T) {
	var written map[string]any
	if err := yaml.Unmarshal([]byte(Manifest), &written); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(written)
	var m slack.Manifest
	if err := json.Unmarshal(text, &m); err != nil {
		t.Fatal(err)
	}
	if !m.Settings.SocketModeEnabled || !m.Settings.Interactivity.IsEnabled || m.Features.BotUser.DisplayName == "" {
		t.Errorf("settings: %s", text)
	}
	if got := m.OAuthConfig.Scopes.Bot; !slices.Equal(got, []string{"chat:write", "commands"}) {
		t.Errorf("scopes: %q", got)
	}
	slash := m.Features.SlashCommands[0]
	if slash.Command != commandName || slash.ShouldEscape {
		t.Errorf("the command: %+v", slash)
	}
	for _, c := range commands() {
		if !slices.Contains(strings.Split(slash.UsageHint, " | "), strings.Fields(c.name)[0]) {
			t.Errorf("the hint %q lacks %s", slash.UsageHint, c.name)
		}
	}
}
