"""OpenAI's chat and completions routes, answered in batches by one worker."""
