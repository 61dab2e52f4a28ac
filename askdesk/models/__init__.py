"""Chat and embedding models, and their failures."""
