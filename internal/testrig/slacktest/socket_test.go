package slacktest

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// An app is a client that shares no code with Natron's.
type app struct {
	*Server
	t *testing.T
}

func withApp(t *testing.T, test func(app)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a := app{Server: New("#ops"), t: t}
		defer a.Drop()
		test(a)
	})
}

func (a app) api(appToken string) *slack.Client {
	return slack.New(Token, slack.OptionAppLevelToken(appToken), slack.OptionHTTPClient(a.Client()), slack.OptionAPIURL("http://slack.test"+APIPath))
}

func (a app) want(got any, text string) {
	a.t.Helper()
	if !strings.Contains(fmt.Sprintf("%+v", got), text) {
		a.t.Errorf("got %+v, want %s", got, text)
	}
}

func (a app) open(appToken string) (string, error) {
	_, url, err := a.api(appToken).StartSocketModeContext(a.t.Context())
	return url, err
}

func (a app) dial(url string, writeBuffer int) (*websocket.Conn, error) {
	ws, resp, err := (&websocket.Dialer{NetDialContext: a.Dial, WriteBufferSize: writeBuffer}).Dial(url, nil)
	if resp != nil {
		resp.Body.Close()
	}
	return ws, err
}

// connect also returns the first frame.
func (a app) connect(writeBuffer int) (*websocket.Conn, socketmode.Request) {
	a.t.Helper()
	url, err := a.open(AppToken)
	a.want(err, "<nil>")
	ws, err := a.dial(url, writeBuffer)
	a.want(err, "<nil>")
	return ws, a.next(ws)
}

func (a app) next(ws *websocket.Conn) (req socketmode.Request) {
	a.t.Helper()
	a.want(ws.ReadJSON(&req), "<nil>")
	return req
}

func (a app) post(url, body string) string {
	a.t.Helper()
	kind := "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "{") {
		kind = "application/json"
	}
	resp, err := a.Client().Post(url, kind, strings.NewReader(body))
	a.want(err, "<nil>")
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return string(text)
}

func TestWhoMayConnect(t *testing.T) {
	withApp(t, func(a app) {
		for token, code := range map[string]string{Token: "not_allowed_token_type", "xapp-other": "invalid_auth"} {
			_, err := a.open(token)
			a.want(err, code)
		}
		a.want(a.post("http://slack.test"+APIPath+"apps.connections.open", "token="+AppToken), "invalid_auth")

		url, _ := a.open(AppToken)
		first, err := a.dial(url, 0)
		a.want(err, "<nil>")
		a.want(a.next(first).Type, "hello")
		_, err = a.dial(url, 0)
		a.want(err, "bad handshake")

		for n := 2; n <= maxConnections; n++ {
			_, hello := a.connect(0)
			a.want(hello.NumConnections, fmt.Sprint(n))
		}
		_, refusal := a.connect(0)
		a.want(refusal.Reason, "too_many_websockets")

		for range opensPerMinute {
			_, err = a.open(AppToken)
		}
		a.want(err, "retry after")
		for _, c := range a.connections {
			defer c.ws.Close() // nobody reads their pings
		}
	})
}

func TestAConnectionNeedsPongs(t *testing.T) {
	withApp(t, func(a app) {
		for _, answers := range []bool{true, false} {
			ws, _ := a.connect(0)
			if !answers {
				ws.SetPingHandler(func(string) error { return nil })
			}
			go func() { _, _, _ = ws.ReadMessage() }()
		}
		time.Sleep(time.Minute)
		a.want(a.Connections(), "1")
	})
}

func TestWhichAcksCount(t *testing.T) {
	for name, c := range map[string]struct {
		buffer, size int
		delay        time.Duration
		want         string
	}{
		"in time":   {buffer: 32 << 10, size: 5_000, want: "Acked:true Late:false Replies:[{"},
		"late":      {size: 1, delay: 4 * time.Second, want: "Acked:true Late:true Replies:[]"},
		"too large": {buffer: 32 << 10, size: maxAck, want: "Acked:false"},
		"split":     {buffer: 1_024, size: 5_000, want: "Acked:false"},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, func(a app) {
				ws, _ := a.connect(c.buffer)
				sent, err := a.Command(Member("U1"), `/natron say "a<b" it's & x="y"`)
				a.want(err, "<nil>")
				envelope := a.next(ws)
				var command slack.SlashCommand
				a.want(json.Unmarshal(envelope.Payload, &command), "<nil>")
				a.want(command.Text, "say “a&lt;b” it’s &amp; x=”y”")

				time.Sleep(c.delay)
				a.want(ws.WriteJSON(socketmode.Response{EnvelopeID: envelope.EnvelopeID, Payload: object{"text": strings.Repeat("x", c.size)}}), "<nil>")
				synctest.Wait()
				a.want(sent.Outcome(), c.want)
			})
		})
	}
}

func actions(blockID string, values ...string) slack.Block {
	var buttons []slack.BlockElement
	for _, value := range values {
		buttons = append(buttons, slack.NewButtonBlockElement(value[:1], value, slack.NewTextBlockObject("plain_text", "Go", false, false)))
	}
	return slack.NewActionBlock(blockID, buttons...)
}

func TestLimitsOfButtons(t *testing.T) {
	withApp(t, func(a app) {
		for _, blocks := range [][]slack.Block{
			{actions("b", strings.Repeat("x", maxValue+1))},
			{actions("b", "x", "x")},
			{actions("b", strings.Split("abcdefghijklmnopqrstuvwxyz", "")...)},
			{actions("b", "x"), actions("b", "y")},
			{actions(strings.Repeat("b", maxID+1), "x")},
		} {
			_, _, err := a.api("").PostMessage("#ops", slack.MsgOptionBlocks(blocks...))
			a.want(err, "invalid_blocks")
		}
	})
}

func TestAClickAndItsResponseURL(t *testing.T) {
	withApp(t, func(a app) {
		_, _, err := a.api("").PostMessage("#ops", slack.MsgOptionBlocks(actions("b", "value")))
		a.want(err, "<nil>")
		posted := a.Messages()[0]
		_, err = a.Click(Member("U1"), posted, "Go")
		a.want(err, ErrNotConnected.Error())

		ws, _ := a.connect(0)
		_, err = a.Click(Member("U1"), posted, "Stop")
		a.want(err, "no button")
		click := func() (*Interaction, string) {
			sent, err := a.Click(Member("U1"), posted, "Go")
			a.want(err, "<nil>")
			var callback slack.InteractionCallback
			a.want(json.Unmarshal(a.next(ws).Payload, &callback), "<nil>")
			a.want([]string{callback.User.ID, callback.User.TeamID, callback.ActionCallback.BlockActions[0].Value}, "[U1 "+TeamID+" value]")
			return sent, callback.ResponseURL
		}
		sent, url := click()
		_, unused := click()

		for range maxResponses - 1 {
			a.want(a.post(url, `{"text": "no", "replace_original": false}`), "ok")
		}
		if got := a.Messages()[0].Buttons(); !slices.Equal(got, []string{"Go"}) || len(sent.Outcome().Replies) != maxResponses-1 {
			t.Errorf("private replies left the buttons %q, and %+v", got, sent.Outcome())
		}
		a.want(a.post(url, `{"text": "replaced"}`), "ok")
		a.want(a.Messages()[0], "Text:replaced Blocks: ")
		a.want(a.post(url, `{"text": "more"}`), "used_url")

		ws.Close()
		time.Sleep(responseTime + time.Second)
		a.want(a.post(unused, `{"text": "late"}`), "expired_url")
	})
}
