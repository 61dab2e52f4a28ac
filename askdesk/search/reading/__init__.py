"""One reader for each format. Each turns a file into a `Document`."""

# By name, so that a format's library is loaded only when such a file is met.
READERS = {
    suffix: f"{__name__}.{reader}"
    for reader, suffixes in {
        "text:read_text": ".txt .text",
        "markup:read_markdown": ".md .markdown",
        "markup:read_html": ".html .htm",
        "pdf:read_pdf": ".pdf",
        "word:read_word": ".docx",
        "slides:read_slides": ".pptx",
        "sheets:read_sheets": ".xlsx .xlsm .xls .ods",
        "records:read_csv": ".csv .tsv",
        "records:read_json_lines": ".jsonl .ndjson",
    }.items()
    for suffix in suffixes.split()
}
