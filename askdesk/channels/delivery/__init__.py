"""Getting an answer to the asker: typing, streaming, splitting, and trying again."""
