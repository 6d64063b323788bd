"""PDF files: from the words on each page to paragraphs and tables in the order of reading."""
