package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/noise"
	"github.com/natron/natron/reactor"
)

type headers map[string]string

var bearer = headers{"Authorization": "Bearer " + secret}

func sign(algorithm func() hash.Hash, body string) string {
	mac := hmac.New(algorithm, []byte(secret))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

func github(delivery, body string) headers {
	return headers{"X-GitHub-Event": "push", "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": "sha256=" + sign(sha256.New, body)}
}

type answer struct {
	ID, Error, RetryAfter string
	Status                int
}

func post(url, body string, with headers) (a answer, err error) {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return a, err
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range with {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: natrontest.Patience}).Do(req)
	if err != nil {
		return a, err
	}
	defer resp.Body.Close()
	a.Status, a.RetryAfter = resp.StatusCode, resp.Header.Get("Retry-After")
	return a, json.NewDecoder(resp.Body).Decode(&a)
}

// deliver posts a delivery that must be accepted, and returns its event's id.
func (s *site) deliver(endpoint, body string, with headers) (id string) {
	s.t.Helper()
	s.Eventually(func() error { // as a sender does, try again after a 503
		a, err := post(s.HookURL(endpoint), body, with)
		must(s.t, err)
		if id = a.ID; a.Status == http.StatusServiceUnavailable {
			return fmt.Errorf("%+v", a)
		} else if a.Status != http.StatusAccepted {
			s.t.Fatalf("the answer is %+v", a)
		}
		return nil
	})
	return id
}

// hookSite makes one run of each delivery, whether of GitHub's or with a bearer token.
func hookSite(t *testing.T) *site {
	s := newSite(t, `
webhooks:
  endpoints:
    git: {scheme: github, secret: {env: GITHUB_WEBHOOK_SECRET}}
    alerts: {scheme: bearer, secret: {env: ALERTS_TOKEN}}
`)
	s.Write("rules/a.yaml", `rules: [{name: note, on: "webhook/*", steps: [{sleep: 1ms}]}]`)
	return s
}

// runsByEvent counts the runs of each event, once all have ended.
func (s *site) runsByEvent() map[string]int {
	s.catchUp()
	counts := map[string]int{}
	for _, run := range s.AwaitRuns(reactor.Query{}, 1) {
		counts[run.Events[0]]++
	}
	return counts
}

func TestSameDeliveryTwiceIsOneRun(t *testing.T) {
	t.Parallel()
	s, body := hookSite(t), `{"ref": "refs/heads/main"}`
	s.Start()
	forged, err := post(s.HookURL("git"), body, github("d1", "another body"))
	must(t, err)
	wantEqual(t, "the answer to a wrong signature", forged.Status, http.StatusUnauthorized)
	id := s.deliver("git", body, github("d1", body))
	for _, end := range []func(){s.Kill, s.Stop} {
		end()
		s.Start()
		wantEqual(t, "the id of a repeat", s.deliver("git", body, github("d1", body)), id)
	}
	wantEqual(t, "runs", fmt.Sprint(s.runsByEvent()), fmt.Sprint(map[string]int{id: 1}))
	wantEqual(t, "stored events", len(s.Events("webhook/*")), 1)
}

func TestEvery202SurvivesKill(t *testing.T) {
	t.Parallel()
	const rounds, senders, each, beforeKill = 3, 8, 500, 100
	s := hookSite(t)
	var accepted []string
	for range rounds {
		s.Start()
		url, ids := s.HookURL("alerts"), make(chan string, senders*each)
		var sending sync.WaitGroup
		for range senders {
			sending.Go(func() {
				for range each {
					a, err := post(url, "{}", bearer)
					if err != nil {
						return
					}
					if a.Status == http.StatusAccepted {
						ids <- a.ID
					}
				}
			})
		}
		go func() {
			sending.Wait()
			close(ids)
		}()
		for id := range ids {
			if accepted = append(accepted, id); len(accepted)%beforeKill == 0 {
				s.Kill()
			}
		}
	}
	if len(accepted) < rounds*beforeKill {
		t.Fatalf("only %d deliveries were accepted", len(accepted))
	}
	s.Start()
	runs := s.runsByEvent()
	for _, id := range accepted {
		wantEqual(t, "runs of "+id, runs[id], 1)
	}
}

// fillSmallStore delivers some twenty times what the store holds, or up to the first refusal.
func (s *site) fillSmallStore() (accepted []string, refusal int) {
	s.set("bus", "max_size", "64KiB")
	s.Start()
	body := fmt.Sprintf(`{"text": %q}`, noise.Text(6<<10))
	for range 200 {
		a, err := post(s.HookURL("alerts"), body, bearer)
		must(s.t, err)
		if a.Status != http.StatusAccepted {
			return accepted, a.Status
		}
		accepted = append(accepted, a.ID)
	}
	return accepted, 0
}

func TestRoomIsMadeForEachDelivery(t *testing.T) {
	t.Parallel()
	s := hookSite(t)
	accepted, refusal := s.fillSmallStore()
	if refusal != 0 {
		t.Fatalf("after %d deliveries the answer is %d", len(accepted), refusal)
	}
	s.AwaitLog("run succeeded", len(accepted))
}

// Runs that stay open keep their events, of which one more store's worth is kept aside.
func TestABacklogFillsTheStoreAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := hookSite(t)
	s.edit("rules/a.yaml", "sleep: 1ms", "sleep: 1h")
	accepted, refusal := s.fillSmallStore()
	wantEqual(t, "the answer of a full store", refusal, http.StatusServiceUnavailable)
	if len(accepted) < 20 || len(accepted) > 30 {
		t.Errorf("%d deliveries were accepted, and twice the store holds about 25", len(accepted))
	}
	runs := map[string]int{}
	for _, run := range s.AwaitRuns(reactor.Query{Status: "waiting"}, len(accepted)) {
		runs[run.Events[0]]++
	}
	for _, id := range accepted {
		wantEqual(t, "runs of "+id, runs[id], 1)
	}
}

func TestNATSClients(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	must(t, free.Close())
	s := example(t, "nats")
	s.set("bus", "listen", address)
	s.Write("rules/hook.yaml", `rules: [{name: hook, on: "webhook/*", steps: [{sleep: 1ms}]}]`)
	s.Start()

	program := exec.Command("go", "run", "../../examples/nats")
	program.Env = append(os.Environ(), "NATS_URL="+address, "NATRON_BUS_TOKEN="+secret)
	out, err := program.CombinedOutput()
	wantEqual(t, "the example's error", err, nil)
	wantText(t, string(out), "stored as", `app/recorded {"release":"shop-1.4"}`)

	if conn, err := nats.Connect(address, nats.Token("wrong")); err == nil {
		conn.Close()
		t.Error("a wrong token connects")
	}
	refusals := make(chan error, 16)
	conn, err := nats.Connect(address, nats.Token(secret), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	must(t, err)
	defer conn.Close()
	wantRefusal := func(subject string) {
		select {
		case err := <-refusals:
			wantText(t, err.Error(), "Permissions Violation", subject)
		case <-time.After(natrontest.Patience):
			t.Fatalf("a client may use %s", subject)
		}
	}
	for _, subject := range []string{"natron.events", "natron.store.events.event", "$JS.API.STREAM.NAMES"} {
		must(t, conn.Publish(subject, []byte("{}")))
		wantRefusal(subject)
	}
	for _, subject := range []string{">", "natron.send", "natron.store.>"} {
		_, err := conn.SubscribeSync(subject)
		must(t, err)
		wantRefusal(subject)
	}
	_, err = conn.Request("natron.send", []byte(`{"tag": "webhook/git/push"}`), natrontest.Patience)
	must(t, err)
	s.catchUp()
	wantEqual(t, "stored events with a reserved tag", len(s.Events("webhook/*")), 1)
	wantEqual(t, "their runs", len(s.Runs(reactor.Query{Rule: "hook"})), 0)
}
