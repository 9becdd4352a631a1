package jobs

import (
	"context"
	"time"

	"poing/fixer/evidence"
)

// MaxPeriod is the most days that a [Summary] can cover.
const MaxPeriod = 90

// Summary is what the runs of some days came to. A run counts on the day it
// finished, and requests that were not admitted do not count.
type Summary struct {
	Days     []Day // oldest first; the last is today
	Results  map[Status]int
	Evidence map[evidence.Level]int // of the runs that fixed something
	Merged   int                    // pull requests to which a run had pushed
	// Fixes is how many runs pushed, and TimeToFix their median time from the
	// request to the result, to within a fifth.
	Fixes     int
	TimeToFix time.Duration
	Tokens    int
	Unpriced  int     // tokens whose price is not in Cost
	Cost      float64 // in dollars
}

// Day is one UTC day of a summary.
type Day struct {
	Date    time.Time
	Results map[Status]int
	Cost    float64
}

// sum is a total that was counted some times.
type sum struct {
	total
	day   int64
	times int
}

// Summarize sums up the last days of a repository, or of all if it is "".
func (q *Queue) Summarize(ctx context.Context, repository string, days int) (Summary, error) {
	first := day(time.Now()) - int64(days) + 1
	s := Summary{Results: map[Status]int{}, Evidence: map[evidence.Level]int{}}
	for i := range int64(days) {
		s.Days = append(s.Days, Day{Date: time.Unix(0, 0).UTC().AddDate(0, 0, int(first+i)), Results: map[Status]int{}})
	}
	const period = `FROM totals WHERE repository = $1 AND day BETWEEN $2 AND $3`
	rows, err := collect(ctx, q.db.reader, func(row scanner) (t sum, err error) {
		err = row.Scan(&t.measure, &t.label, &t.day, &t.times, &t.amount)
		return t, err
	}, `SELECT measure, label, day, times, amount `+period+` AND measure IN ($4, $5)
		UNION ALL SELECT measure, label, 0, CAST(sum(times) AS BIGINT), CAST(sum(amount) AS BIGINT) `+period+` AND measure NOT IN ($4, $5)
		GROUP BY measure, label ORDER BY label`, storable(repository), first, first+int64(days)-1, results, moneySpent)

	var buckets []sum
	for _, t := range rows {
		switch t.measure {
		case results:
			s.Days[t.day-first].Results[Status(t.label)] = t.times
			s.Results[Status(t.label)] += t.times
		case moneySpent:
			s.Days[t.day-first].Cost = dollars(t.amount)
			s.Cost += dollars(t.amount)
		case evidences:
			s.Evidence[evidence.Level(t.label)] = t.times
		case fixTimes:
			buckets, s.Fixes = append(buckets, t), s.Fixes+t.times
		case pullsMerged:
			s.Merged = t.times
		case tokensSpent:
			s.Tokens = int(t.amount)
		case tokensUnpriced:
			s.Unpriced = int(t.amount)
		}
	}
	seen := 0
	for _, bucket := range buckets {
		if seen += bucket.times; 2*seen >= s.Fixes {
			s.TimeToFix = time.Duration(bucket.amount/int64(bucket.times)) * time.Millisecond
			break
		}
	}
	return s, err
}
