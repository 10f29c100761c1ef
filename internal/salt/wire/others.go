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
	for minion, masters := range c.askForMasters(ctx) {
		if len(masters) > known {
			return append(signs, fmt.Sprintf("minion %.100q has the masters %.200q", minion, masters))
		}
	}
	return signs
}

// mastersTemplate gives a minion's list of masters, which is empty if it has just one.
// One that is connected to several at once has only the asking master among its
// options, so its config files are read too.
const mastersTemplate = `
{%- set lists = [opts.get("master_list", [])] -%}
{%- set includes = salt["file.dirname"](opts["conf_file"]) ~ "/" ~ opts["default_include"] -%}
{%- for path in salt["file.find"](opts["conf_file"]) + salt["file.find"](includes) -%}
{%-   do lists.append((salt["file.read"](path) | load_yaml or {}).get("master", lists[-1])) -%}
{%- endfor -%}
{{ (lists[-1] if lists[-1] | is_list else []) | tojson }}`

var mastersCall = Call{Fun: "slsutil.renderer", Kwarg: map[string]any{
	"string":           mastersTemplate,
	"default_renderer": "jinja|json",
}}

// askForMasters returns the lists that come in time, by minion. If it cannot ask, there are none.
func (c *Client) askForMasters(ctx context.Context) map[string][]string {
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
	published, _ := c.Publish(ctx, Job{Call: mastersCall, Target: Target{Type: "list", Expr: sample}, JID: jid})
	lists := map[string][]string{}
	for range published.Minions {
		e, err := DecodeEvent(<-returns) // which is closed when the time is up
		if err != nil {
			break
		}
		var masters []string
		if json.Unmarshal(e.Field("return"), &masters) == nil {
			lists[e.Text("id")] = masters
		}
	}
	return lists
}
