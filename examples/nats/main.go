// This program sends Natron an event over NATS, and follows the bus until a rule has answered it.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

const patience = 30 * time.Second

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	conn, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.Token(os.Getenv("NATRON_BUS_TOKEN")))
	if err != nil {
		return fmt.Errorf("connect to Natron's bus: %w", err)
	}
	defer conn.Close()

	// Follow first: a subscriber sees only what is stored from now on.
	events, err := conn.SubscribeSync("natron.events")
	if err != nil {
		return err
	}
	reply, err := conn.Request("natron.send", []byte(`{"tag": "app/deployed", "data": {"app": "shop", "version": "1.4"}}`), patience)
	if err != nil {
		return fmt.Errorf("send: %w", err)
	}
	var answer struct{ ID, Error string }
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return err
	}
	if answer.Error != "" {
		return fmt.Errorf("the event was refused: %s", answer.Error)
	}
	fmt.Println("stored as", answer.ID)

	for {
		msg, err := events.NextMsg(patience)
		if err != nil {
			return fmt.Errorf("follow: %w", err)
		}
		var event struct {
			Tag  string
			Data json.RawMessage
		}
		if err := json.Unmarshal(msg.Data, &event); err != nil {
			return err
		}
		fmt.Printf("%s %s\n", event.Tag, event.Data)
		if event.Tag == "app/recorded" {
			return nil
		}
	}
}
