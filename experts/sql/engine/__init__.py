"""All that touches a source or parses SQL. It runs in a worker process, and blocks."""
