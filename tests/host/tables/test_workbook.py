import io
from datetime import date, datetime, time

import openpyxl

HEADER = ["Time", "Receiver", "Tag", "RSSI", "Count"]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_a_sheet_is_read_like_a_csv_with_its_row_numbers_as_lines(rows, read):
    first = [datetime(2023, 11, 14, 22, 13, 20, 250_000), "007", 12.0, -61.5]
    second = [datetime(2023, 11, 14, 22, 13, 21), "a,b", "NA", "-70", 3, None, "a note\nbeside the table"]
    content = workbook(survey=[["Survey\nof the ward"], [], HEADER, first, [], second])
    assert rows(content) == [(1700000000.25, "007", "12", -61.5), (1700000001, "a,b", "NA", -70)]
    assert read(content).line.tolist() == [4, 6]


def test_a_wide_sheet_may_hold_date_and_time_apart(rows):
    content = workbook(survey=[["Date", "Time", 101, 102], [date(2023, 11, 14), time(22, 13, 20), None, -70]])
    assert rows(content) == [(1700000000, "102", "tag", -70)]


def test_several_sheets_need_a_choice(rows, refusal):
    content = workbook(Monday=[HEADER, [1, "r", "t", -60]], Tuesday=[HEADER, [2, "r", "t", -61]])
    assert refusal(content) == 'in.csv: the workbook\'s sheets are "Monday", "Tuesday". Choose one with --sheet.'
    assert rows(content, sheet="tuesday") == [(2, "r", "t", -61)]
    assert "--sheet" in refusal(content, sheet="Friday")


def test_empty_cut_off_and_oversized_workbooks_are_refused(refusal, monkeypatch):
    content = workbook(survey=[HEADER, [1, "r", "t", -60]])
    assert refusal(workbook()) == "in.csv: the file is empty."
    assert "not a whole xlsx workbook" in refusal(content[:-100])
    monkeypatch.setattr("host.tables.workbook.MAX_SHEET_ROWS", 1)
    assert "the sheet has more than 1 rows" in refusal(content)
    monkeypatch.setattr("host.tables.workbook.MAX_UNPACKED_BYTES", len(content))
    assert "it unpacks to more than" in refusal(content)
