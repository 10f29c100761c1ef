package slacktest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	responsePath = "/actions/" + TeamID + "/"
	maxResponses = 5
	responseTime = 30 * time.Minute
)

// A responseURL is where the app may answer one click or command.
type responseURL struct {
	url    string
	made   time.Time
	uses   int
	latest *Interaction // to be sent with it
	// channelID and ts name the message that was clicked. A command has none.
	channelID, ts string
}

// A response is a post to a responseURL, or the payload of an ack.
type response struct {
	request
	ResponseType    string `json:"response_type"`
	ReplaceOriginal *bool  `json:"replace_original"`
}

func (s *Server) newResponseURL(channelID, ts string) *responseURL {
	path := responsePath + rand.Text()
	s.responseURLs[path] = &responseURL{url: "http://" + s.host + path, made: time.Now(), channelID: channelID, ts: ts}
	return s.responseURLs[path]
}

func (s *Server) serveResponse(w http.ResponseWriter, r *http.Request) {
	var body response
	err := json.NewDecoder(r.Body).Decode(&body)
	s.mu.Lock()
	defer s.mu.Unlock()
	to := s.responseURLs[r.URL.Path]
	switch {
	case time.Now().Before(s.downUntil):
		http.Error(w, "<html>Service Unavailable</html>", http.StatusServiceUnavailable)
	case to == nil:
		http.Error(w, "invalid_token", http.StatusNotFound)
	case time.Since(to.made) > responseTime:
		http.Error(w, "expired_url", http.StatusNotFound)
	case to.uses == maxResponses:
		http.Error(w, "used_url", http.StatusNotFound)
	case err != nil:
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	default:
		to.uses++
		if code := s.respond(to, body); code != "" {
			http.Error(w, code, http.StatusInternalServerError)
			return
		}
		s.announce()
		fmt.Fprint(w, "ok")
	}
}

// respond replaces the message that was clicked unless it is told not to (Netflix/dispatch#2865).
func (s *Server) respond(to *responseURL, body response) (code string) {
	original := s.find(to.channelID, to.ts)
	replaces := body.ReplaceOriginal == nil || *body.ReplaceOriginal
	if original == nil || !replaces {
		return to.latest.reply(body)
	}
	if code = original.show(body.request); code == "" {
		original.Updates++
	}
	return code
}

func (i *Interaction) reply(body response) (code string) {
	reply := Reply{InChannel: body.ResponseType == "in_channel"}
	if code = reply.show(body.request); code == "" {
		i.outcome.Replies = append(i.outcome.Replies, reply)
	}
	return code
}
