-- `is_undo` also marks the paths of a `discarded` event, which the recorder looks up at each change.
CREATE INDEX IF NOT EXISTS undos_by_path ON edits (path) WHERE is_undo;
