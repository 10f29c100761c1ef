package examples

import "embed"

// Starter holds the folder starter, which `natron init` writes out.
//
//go:embed starter/natron.yaml starter/rules
var Starter embed.FS
