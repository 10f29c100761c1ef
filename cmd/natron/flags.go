package main

import (
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
)

// How many items are shown when no flag says.
const (
	pageSize   = 50
	followTail = 10
)

const jsonUsage = "print one JSON object per line"

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, jsonUsage)
}

func byFlag(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", "", "with the admin token, the `name` to record as unverified (default: your user name)")
}

// userName returns the name of the person at the terminal, or nothing if that is unknown.
func userName() string {
	if name := os.Getenv("SUDO_USER"); name != "" {
		return name
	}
	me, err := user.Current()
	if err != nil {
		return ""
	}
	return me.Username
}

func checkLimit(limit int) error {
	if limit < 0 {
		return usagef("--limit must be 0 or more")
	}
	return nil
}

func checkSince(since string) error {
	if _, err := api.ParseSince(since); err != nil {
		return usagef("--since: %w", err)
	}
	return nil
}

// argOr returns the argument at index, or fallback if it was not given.
func argOr(args []string, index int, fallback string) string {
	if index < len(args) {
		return args[index]
	}
	return fallback
}
