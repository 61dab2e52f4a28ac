"""The engine: everything that answers a question, with no knowledge of any one kind of expert."""
