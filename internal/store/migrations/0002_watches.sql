-- Readers can do without this.

-- The labels whose issues the daemon goes on importing, in lower case.
CREATE TABLE watches (
    label TEXT PRIMARY KEY,
    doc   TEXT NOT NULL
);
