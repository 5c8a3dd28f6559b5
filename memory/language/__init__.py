"""What search needs to know of English and Chinese: terms, spelling, passages and dates."""
