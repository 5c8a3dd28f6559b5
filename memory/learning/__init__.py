"""Learning: choosing what a learner reads, and checking and applying what it finds. The log stays the truth."""
