"""Taking the store elsewhere: exports and backups."""
