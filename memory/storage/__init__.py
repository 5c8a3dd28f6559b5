"""The SQLite file and the folder that it lives in."""
