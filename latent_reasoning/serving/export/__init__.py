"""Writes a model in the forms that llama.cpp and vLLM load."""
