"""From acknowledging an activity to the end of its turn. The queue is the conversation's record, and nothing else."""
