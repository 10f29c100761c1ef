package mask

import "sync"

// jobsKept is how many jobs JobCopies knows at the least. It knows at most twice as many.
const jobsKept = 10_000

// JobCopies knows which copies the latest jobs were given. Salt repeats a job's arguments
// in its events, which are marked with them as they are stored. It is safe for
// concurrent use. A nil JobCopies knows none.
type JobCopies struct {
	mu         sync.Mutex
	young, old map[string]Copies
}

// Note records that the job with a name was given copies.
func (j *JobCopies) Note(job string, copies Copies) {
	if j == nil || len(copies) == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.young == nil || len(j.young) == jobsKept {
		j.old = j.young
		j.young = map[string]Copies{}
	}
	j.young[job] = j.young[job].With(copies) // the name may be a description, which jobs share
}

// Of returns the copies that were given to the job with these names.
func (j *JobCopies) Of(names []string) Copies {
	if j == nil || len(names) == 0 {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	var copies Copies
	for _, name := range names {
		copies = copies.With(j.young[name]).With(j.old[name])
	}
	return copies
}
