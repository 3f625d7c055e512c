ALTER TABLE agents ADD repository TEXT;
ALTER TABLE agents ADD branch TEXT;
