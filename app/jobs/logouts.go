package jobs

import (
	"context"
	"time"
)

// LogOut stores that a session of the dashboard has ended, for every process,
// until it would have expired.
func (q *Queue) LogOut(_ context.Context, session string, expires time.Time) error {
	return q.write(func(b *batch) error {
		return b.do(`INSERT INTO logouts (session, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, storable(session), expires.UnixMilli())
	})
}

// LoggedOut reports whether [Queue.LogOut] has ended a session.
func (q *Queue) LoggedOut(ctx context.Context, session string) (bool, error) {
	return column[bool](q.db.reader.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM logouts WHERE session = $1)`, storable(session)))
}
