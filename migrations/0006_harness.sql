-- +goose Up

-- status_by is the person who last set the status, if one did.
ALTER TABLE skills ADD status_by text NOT NULL DEFAULT '', ADD reason text NOT NULL DEFAULT '';
CREATE INDEX skills_learned ON skills (namespace, name) WHERE learned AND status <> 'retired';

-- Tasks that have ended, and that the harness has yet to look at.
CREATE TABLE unlearned (
    task_id text COLLATE "C" PRIMARY KEY
);

-- The row's lock lets one process at a time learn for a namespace, and its revision says whose copy is stale.
CREATE TABLE learners (
    namespace text PRIMARY KEY,
    revision  bigint NOT NULL
);

-- What the harness remembers. It bounds their number and size.
CREATE TABLE lessons (
    namespace text   NOT NULL,
    key       text COLLATE "C" NOT NULL,
    revision  bigint NOT NULL,
    record    json   NOT NULL,
    PRIMARY KEY (namespace, key)
);

CREATE INDEX tasks_replayed ON tasks (split_part(skill, '@', 1), id) WHERE skill <> '' AND input <> '';

CREATE TABLE wrong_replays (
    task_id text COLLATE "C" PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    skill   text COLLATE "C" NOT NULL
);
CREATE INDEX wrong_replays_by_skill ON wrong_replays (skill);
