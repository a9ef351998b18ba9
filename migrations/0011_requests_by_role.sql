-- +goose Up

-- Someone who holds no approver's role would otherwise read every request to learn that none was put to them.
CREATE INDEX requests_by_role ON requests USING gin (roles) WHERE roles <> '{}';
