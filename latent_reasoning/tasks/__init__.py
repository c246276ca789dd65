"""Where examples come from, and how answers are graded."""
