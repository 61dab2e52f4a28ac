"""From a question to a cited answer: select, brief, answer. It knows no channel, and no kind of expert."""
