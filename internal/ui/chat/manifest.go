package chat

import _ "embed"

// Manifest describes the Slack app that a site makes for Natron.
//
//go:embed manifest.yaml
var Manifest string
