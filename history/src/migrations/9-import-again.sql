-- Earlier releases missed or doubled parts of some sessions, so the next `import` reads each again.
UPDATE agents SET imported_as_of = 0 WHERE imported_as_of NOT NULL;
