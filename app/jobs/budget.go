package jobs

import "time"

// day numbers UTC days.
func day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// tokensLeft is what remains of a repository's budget today, or -1 with no budget.
func (b *batch) tokensLeft(repository string, budget int) (int, error) {
	if budget == 0 {
		return -1, nil
	}
	var spent int
	err := b.row(`SELECT CASE WHEN day = $2 THEN tokens ELSE 0 END FROM repositories WHERE name = $1`, repository, day(b.now)).Scan(&spent)
	return max(budget-spent, 0), err
}

// charge adds tokens to a run and to its repository's day.
func (b *batch) charge(t *turn, tokens int) error {
	if tokens <= 0 {
		return nil
	}
	if _, err := b.exec(`UPDATE runs SET tokens = tokens + $2 WHERE seq = $1`, t.seq, tokens); err != nil {
		return err
	}
	_, err := b.exec(`UPDATE repositories SET tokens = CASE WHEN day = $2 THEN tokens ELSE 0 END + $3, day = $2 WHERE name = $1`,
		t.repository, day(b.now), tokens)
	return err
}
