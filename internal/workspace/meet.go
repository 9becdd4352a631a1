package workspace

import "context"

// maxWalk is how many commits Meet fetches.
const maxWalk = 30

// Meet walks back from some commits, all at one pace, and returns the first
// commit that is among goals or that two of the walks reach. Each step is a
// fetch, so it soon gives up and returns "".
func (r *Repo) Meet(ctx context.Context, from, goals []string) (string, error) {
	const goal = -1
	reachedBy := map[string]int{}
	for _, sha := range goals {
		reachedBy[sha] = goal
	}
	var queue []string
	meets := func(sha string, walk int) bool {
		other, reached := reachedBy[sha]
		if !reached {
			reachedBy[sha], queue = walk, append(queue, sha)
		}
		return reached && other != walk
	}
	for walk, sha := range from {
		if meets(sha, walk) {
			return sha, nil
		}
	}
	for i := 0; i < min(len(queue), maxWalk); i++ {
		if _, err := r.Fetch(ctx, queue[i]); err != nil {
			return "", err
		}
		commit, err := r.commitAt(queue[i])
		if err != nil {
			return "", err
		}
		for _, parent := range commit.ParentHashes {
			if meets(parent.String(), reachedBy[queue[i]]) {
				return parent.String(), nil
			}
		}
	}
	return "", nil
}
