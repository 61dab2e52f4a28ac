"""Running an owner's cases through the brain, and judging the answers."""
