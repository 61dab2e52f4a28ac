"""Who gets in: the caller of an endpoint, and the person behind an activity."""
