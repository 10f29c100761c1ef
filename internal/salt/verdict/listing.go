package verdict

// A Listing is what the masters say a target matches.
type Listing struct {
	// Minions are sorted. They include those that a master which is away is known to have.
	Minions []string
	// Away names the masters that gave no answer, or refused when another did not.
	Away []string
}
