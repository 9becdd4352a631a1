-- The River job that will try the run again; 0 while the dispatcher has it.
ALTER TABLE runs ADD COLUMN job BIGINT NOT NULL DEFAULT 0;
-- 0 for a stop, 1 for a person's other requests, 2 for those that nobody wrote.
ALTER TABLE runs ADD COLUMN urgency BIGINT NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN sender TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN written_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN retry_of TEXT NOT NULL DEFAULT '';
-- In millionths of a dollar.
ALTER TABLE runs ADD COLUMN cost BIGINT NOT NULL DEFAULT 0;
-- What a search looks at. The title is in lower case.
ALTER TABLE runs ADD COLUMN number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN title TEXT NOT NULL DEFAULT '';

CREATE INDEX runs_to_admit ON runs (repository, urgency, seq) WHERE status = 'received';
CREATE INDEX runs_by_original ON runs (retry_of) WHERE retry_of <> '';
CREATE INDEX runs_to_search ON runs (seq, number, title, repository, status);

-- Sums for each UTC day, counted from 1970. The repository '' stands for all.
CREATE TABLE totals (
    repository TEXT NOT NULL,
    day        BIGINT NOT NULL,
    measure    TEXT NOT NULL,
    label      TEXT NOT NULL,
    times      BIGINT NOT NULL,
    amount     BIGINT NOT NULL,
    PRIMARY KEY (repository, measure, day, label)
);
ALTER TABLE repositories DROP COLUMN day;
ALTER TABLE repositories DROP COLUMN tokens;

-- A merge can be heard of before the run that pushed has ended.
CREATE TABLE pulls (
    repository TEXT NOT NULL,
    number     BIGINT NOT NULL,
    pushed_at  BIGINT NOT NULL,
    merged_at  BIGINT NOT NULL,
    PRIMARY KEY (repository, number)
);

CREATE TABLE tasks (
    name    TEXT PRIMARY KEY,
    -- When its last successful pass began.
    done_at BIGINT NOT NULL
);

CREATE TABLE logouts (
    session    TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- What the health check last wrote.
CREATE TABLE probes (padding TEXT NOT NULL);
