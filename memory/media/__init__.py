"""Reading files: text, PDFs, Word documents and pictures."""
