package slack

import (
	"errors"

	"github.com/natron/natron/sinks"
)

var errNoChannel = errors.New("no channel: give the step one, or set slack.channel in natron.yaml")

// stepArgs are the keys of a slack step, filled in and escaped.
type stepArgs struct {
	channel string
	text    string
	blocks  []any
	thread  string // the id of the step to reply to
	update  string // the id of the step whose message to replace
	group   string
	buttons string // the id of the run to offer Retry and Dismiss for
}

func decodeArgs(args sinks.Args) stepArgs {
	blocks, _ := args["blocks"].([]any)
	return stepArgs{
		channel: args.String("channel"),
		text:    args.String("text"),
		blocks:  blocks,
		thread:  args.String("thread"),
		update:  args.String("update"),
		group:   args.String("group"),
		buttons: args.String("buttons"),
	}
}

func (c *courier) check(args sinks.Args) error {
	has := func(key string) bool {
		_, written := args[key]
		return written
	}
	needsChannel := c.client.Load().hasToken() && c.defaultChannel == ""
	mayInheritChannel := has("thread") || has("update") || has("group")
	switch {
	case !has("text") && !has("blocks"):
		return errors.New("give text or blocks")
	case has("thread") && has("update"):
		return errors.New("give thread or update, not both")
	case has("group") && has("blocks"):
		return errors.New("a run's line in a group takes text, not blocks")
	case has("group") && has("buttons"):
		return errors.New("a run's line in a group takes no buttons; give them in a thread under the group")
	case has("group") && has("thread"):
		return errors.New("give group or thread, not both; to reply under a group's message, give only thread")
	case needsChannel && !has("channel") && !mayInheritChannel:
		return errNoChannel
	case args["buttons"] != nil:
		_, err := topRun(args.String("buttons"))
		return err
	}
	return nil
}

func prepare(args sinks.Args) (sinks.Args, error) {
	prepared := make(sinks.Args, len(args))
	for key, v := range args {
		text, isText := v.(sinks.Text)
		switch {
		case key == "blocks":
			blocks, err := escapeBlocks(v)
			if err != nil {
				return nil, err
			}
			prepared[key] = blocks
		case key == "text" && isText:
			prepared[key] = escapeMarkup(text)
		case isText:
			prepared[key] = text.String()
		default:
			prepared[key] = v
		}
	}
	var err error
	if prepared["buttons"] != nil {
		prepared["buttons"], err = topRun(prepared.String("buttons"))
	}
	return prepared, err
}

// contentOf cuts a step's message to what Slack takes.
func (c *courier) contentOf(call sinks.Call, args stepArgs) (content, error) {
	var footer []any
	if args.buttons != "" && c.hasButtons {
		footer = retryBlocks(call, args.buttons)
	}
	if len(footer) > 0 && len(args.blocks) == 0 { // beside blocks, the text is only the notification
		args.blocks = []any{sectionBlock(markupText(args.text))}
	}
	blocks, err := fitBlocks(args.blocks, footer)
	if err != nil {
		return content{}, err
	}
	limit := postLimit
	if args.update != "" && c.client.Load().hasToken() {
		limit = updateLimit
	}
	return content{Text: limit.shorten(args.text), Blocks: blocks}, nil
}
