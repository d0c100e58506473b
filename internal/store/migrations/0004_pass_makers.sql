-- Readers can do without this.

-- The credential that made the link, as an auth.Grant. A pass ends with it.
ALTER TABLE passes ADD COLUMN maker TEXT NOT NULL DEFAULT '{}';
