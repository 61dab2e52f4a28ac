"""The chat page, and the Direct Line subset that it talks to."""
