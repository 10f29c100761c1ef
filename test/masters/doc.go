// Package masters has no code, only tests of the binary beside several real Salt masters.
package masters
