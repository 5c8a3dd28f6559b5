"""What search needs to know of English and Chinese: terms, passages and dates."""
