"""Thought models on llama.cpp: their accuracy, and their time. Run each from the repository's root, with `-m`."""
