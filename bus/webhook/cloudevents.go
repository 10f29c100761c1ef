package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/natron/natron/internal/value"
)

const (
	cloudEventJSON  = "application/cloudevents+json"
	cloudEventBatch = "application/cloudevents-batch+json"
	maxBatch        = 1000
)

// cloudEvents returns the CloudEvents in m, or m itself if it holds none.
func cloudEvents(mediaType string, h http.Header, m message) ([]message, error) {
	var err error
	switch {
	case mediaType == cloudEventBatch:
		return splitBatch(m.post)
	case mediaType == cloudEventJSON:
		m, err = structured(m)
	case h.Get("Ce-Specversion") != "" || h.Get("Ce-Id") != "":
		m, err = label(m, func(attribute string) string {
			sent := h.Get("Ce-" + attribute)
			if text, err := url.PathUnescape(sent); err == nil {
				return text
			}
			return sent
		})
	}
	return []message{m}, err
}

func structured(m message) (message, error) {
	return label(m, func(attribute string) string { return value.Field(m.post, attribute) })
}

// label gives m the kind and id that an event's attributes say, whichever way they came.
func label(m message, attribute func(name string) string) (message, error) {
	m.kind = attribute("type")
	m.id = []string{attribute("source"), attribute("id")}
	if m.kind == "" || slices.Contains(m.id, "") {
		return m, errors.New("a CloudEvent needs an id, a source and a type, each as text")
	}
	return m, nil
}

func splitBatch(post json.RawMessage) ([]message, error) {
	var items []json.RawMessage
	if json.Unmarshal(post, &items) != nil {
		return nil, errors.New("a batch of CloudEvents must be a JSON array")
	}
	if len(items) > maxBatch {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the batch has %d events, and the limit is %d", len(items), maxBatch)
	}
	messages := make([]message, len(items))
	for i, item := range items {
		m, err := structured(message{post: item, body: string(item)})
		if err != nil {
			return nil, fmt.Errorf("event %d of the batch: %w", i+1, err)
		}
		messages[i] = m
	}
	return messages, nil
}
