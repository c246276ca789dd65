"""Trainers on TRL, and the recipes that drive them."""
