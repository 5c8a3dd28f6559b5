"""One reader for each format. A reader turns a file into records, and never touches the store."""
