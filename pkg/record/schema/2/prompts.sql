-- Each version of a definition, a system prompt or a list of tools, once, under its SHA-256.
CREATE TABLE document (documentNo INTEGER PRIMARY KEY, sum BLOB NOT NULL UNIQUE, text TEXT NOT NULL);

CREATE TABLE prompt (
  promptNo INTEGER PRIMARY KEY, turnNo INTEGER NOT NULL, runId TEXT NOT NULL, definitionNo INTEGER, systemNo INTEGER, toolsNo INTEGER
);

CREATE VIEW prompts AS SELECT turnNo, runId, definitionNo, systemNo,
  (SELECT text FROM document WHERE documentNo = definitionNo) AS definition,
  (SELECT text FROM document WHERE documentNo = systemNo) AS system,
  (SELECT text FROM document WHERE documentNo = toolsNo) AS tools FROM prompt;
