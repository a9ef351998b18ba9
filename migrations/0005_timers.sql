-- +goose Up

-- The outbox: a row for each receiver of a notification, until it is delivered or given up on.
CREATE TABLE outbox (
    receiver   text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    body       json        NOT NULL,
    attempts   integer     NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A process that takes the row moves this on, so that no other sends it meanwhile.
    due_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (receiver, id)
);
CREATE INDEX outbox_due ON outbox (receiver, due_at);
CREATE INDEX outbox_by_age ON outbox (created_at);

-- How each receiver last answered. Its id is a digest, as its URL may be a secret.
CREATE TABLE receivers (
    id           text COLLATE "C" PRIMARY KEY,
    delivered_at timestamptz,
    failures     integer NOT NULL DEFAULT 0,
    last_error   text    NOT NULL DEFAULT '',
    quiet_until  timestamptz
);
