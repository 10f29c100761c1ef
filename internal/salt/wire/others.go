package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	// sampleSize is how many minions are asked for their masters.
	sampleSize = 20
	// sampleTime is how long they have to answer.
	sampleTime = 5 * time.Second
)

// SignsOfOthers says what shows that the site has more than so many masters. It asks
// some of the minions how they are set up.
func (c *Client) SignsOfOthers(ctx context.Context, known int) []string {
	var signs []string
	if peers := words(c.config.Options["cluster_peers"]); c.config.IsInCluster() && len(peers) >= known {
		signs = append(signs, "the master has the cluster_peers "+strings.Join(peers, ", "))
	}
	if known == 1 && c.config.Options["master_sign_pubkey"] == true {
		signs = append(signs, "the master has master_sign_pubkey on, which serves minions that fail over")
	}
	for minion, setUp := range c.askForSetUps(ctx) {
		switch {
		case len(setUp.List) > known:
			return append(signs, fmt.Sprintf("minion %.100q has the masters %.200q", minion, setUp.List))
		case setUp.IsHotHot && known == 1:
			return append(signs, fmt.Sprintf("minion %.100q is connected to several masters", minion))
		}
	}
	return signs
}

// A minionSetUp is the part of a minion's config that tells of its masters.
type minionSetUp struct {
	List     []string `json:"list"`
	IsHotHot bool     `json:"hot_hot"`
}

// setUpCall asks for a minionSetUp. No function gives two options without giving all.
var setUpCall = Call{Fun: "slsutil.renderer", Kwarg: map[string]any{
	"string":           `{{ {"list": opts.get("master_list", []), "hot_hot": opts.get("multimaster", false)} | tojson }}`,
	"default_renderer": "jinja|json",
}}

// askForSetUps returns the answers that come in time, by minion. If it cannot ask, there are none.
func (c *Client) askForSetUps(ctx context.Context) map[string]minionSetUp {
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	keys, _ := c.config.ListKeys()
	sample := keys.Accepted
	rand.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	sample = sample[:min(len(sample), sampleSize)]

	jid := NewJID()
	prefix := []byte("salt/job/" + jid + "/ret/")
	returns, err := c.listen(ctx, func(tag []byte) bool { return bytes.HasPrefix(tag, prefix) })
	if err != nil || len(sample) == 0 {
		return nil
	}
	published, _ := c.Publish(ctx, Job{Call: setUpCall, Target: Target{Type: "list", Expr: sample}, JID: jid})
	setUps := map[string]minionSetUp{}
	for range published.Minions {
		e, err := DecodeEvent(<-returns) // which is closed when the time is up
		if err != nil {
			break
		}
		var setUp minionSetUp
		if json.Unmarshal(e.Field("return"), &setUp) == nil {
			setUps[e.Text("id")] = setUp
		}
	}
	return setUps
}
