"""Users' text in CSV files that a spreadsheet may open."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_cell(text: str) -> str:
    """One quoted cell that a spreadsheet shows as text and never runs as a formula."""
    if text.startswith(_FORMULA_STARTS):
        text = "'" + text
    if any(special in text for special in ',;"\t\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return text
