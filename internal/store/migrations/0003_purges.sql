-- Readers can do without this.

-- The blocks of the search index that still have postings of deleted entries, in the terms that follow after_term.
CREATE TABLE purges (
    block      INTEGER NOT NULL,
    after_term TEXT NOT NULL,
    PRIMARY KEY (block, after_term)
) WITHOUT ROWID;
