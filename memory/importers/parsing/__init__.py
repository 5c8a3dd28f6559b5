"""What the readers share: opening files, and parsing JSON, CSV, Markdown and dates."""
