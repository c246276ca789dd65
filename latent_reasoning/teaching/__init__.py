"""Rationales for questions that have none, written by a teacher."""
