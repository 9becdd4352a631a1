package githubtest

import "slices"

// Status is a commit status.
type Status struct {
	SHA, Context     string
	State            string // error, failure, pending or success
	Description, URL string

	id int64
}

// SetStatus reports a commit status, in place of any of the same context.
func (r *Repo) SetStatus(status Status) {
	defer r.s.act()()
	status.id = 1 // GitHub counts statuses apart from check runs
	if n := len(r.statuses); n > 0 {
		status.id += r.statuses[n-1].id
	}
	r.statuses = append(filter(r.statuses, func(s Status) bool { return s.SHA != status.SHA || s.Context != status.Context }), status)
	r.emit("status", "", Maintainer, func() obj {
		return obj{"id": status.id, "sha": status.SHA, "state": status.State, "context": status.Context, "name": r.FullName(), "commit": r.commitJSON(r.log("-1", status.SHA)[0])}
	})
}

func getCombinedStatus(q *request) *reply {
	sha := q.repo.resolve(q.param("ref"))
	if sha == "" {
		return notFound()
	}
	statuses := filter(q.repo.statuses, func(s Status) bool { return s.SHA == sha })
	has := func(states ...string) bool {
		return slices.ContainsFunc(statuses, func(s Status) bool { return slices.Contains(states, s.State) })
	}
	state := "success"
	if has("error", "failure") {
		state = "failure"
	} else if has("pending") || len(statuses) == 0 {
		state = "pending"
	}
	return ok(obj{
		"state": state, "sha": sha, "total_count": len(statuses), "repository": q.repo.json(),
		"statuses": page(q, statuses, func(s Status) obj {
			return obj{"id": s.id, "context": s.Context, "state": s.State, "description": orNull(s.Description), "target_url": orNull(s.URL)}
		}),
	})
}
