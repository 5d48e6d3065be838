import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from host.errors import SwarmlocError
from host.tables import read_readings

HEADER = "time,receiver,tag,rssi,count,x,y\n"
ROW = "1700000000.5,hall,t,-60,3,1.25,12.75\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "in.csv: the file is empty."),
        ("\ufeff\n \n", "in.csv: the file is empty."),
        (HEADER, "in.csv, line 1: there are no rows below the header."),
        (HEADER + ROW.replace("-60", "-200"), "in.csv: no row has an RSSI"),
        (HEADER.replace(",y", ",z") + ROW, "in.csv, line 1: there is a column for only one of x and y"),
        (HEADER + ROW.replace("1700000000.5", "1.7E+09"), "in.csv, line 1: a spreadsheet has rounded the times"),
        ("time,a", "in.csv, line 1: there are no rows below the header."),
        ("time,x,y\n1,2,3\n", "in.csv, line 1: no column is called rssi"),
        ("a," * 2000 + "b\n", "in.csv, line 1: there are more than 2000 columns."),
        ("a" * 5_000_000, "in.csv, line 1: the line is longer than 100 kB."),
        (b"\xd0\xcf\x11\xe0rest", "in.csv: this is an old or password-protected workbook"),
    ],
    ids=range(11),
)
def test_a_file_that_is_no_table_is_refused(refusal, content, message):
    assert refusal(content, truth=True).startswith(message)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW.replace("-60", "-6o"), 'rssi "-6o" is not a number.'),
        (ROW.replace("-60", "#DIV/0!"), 'rssi "#DIV/0!" is not a number.'),
        (ROW.replace("-60", "-6_0"), 'rssi "-6_0" is not a number.'),
        (ROW.replace("1700000000.5", ""), "time is blank."),
        (ROW.replace("1700000000.5", "Total"), 'time "Total" is not a number.'),
        (ROW.replace("1700000000.5", "inf"), 'time "inf" is not a time.'),
        (ROW.replace("1700000000.5", "1700000000500"), 'time "1700000000500" is out of range'),
        (ROW.replace("hall", " "), "receiver is blank."),
        (ROW.replace(",t,", ",,"), "tag is blank."),
        (ROW.replace("hall", "h" * 201), "receiver "),
        (ROW.replace(",3,", ",0,"), 'count "0" is not a number of packets.'),
        (ROW.replace("12.75", ""), 'x "1.25" has no y.'),
        (ROW.replace("12.75", "inf"), 'y "inf" is not a distance.'),
        (ROW.replace("1.25", "1,25"), "the row has a stray separator: the header has 7 columns and this row 8."),
        (ROW.replace("hall,t", '"hall,t"'), "the row is cut off or lacks a separator"),
        (ROW[:17] + "\n", "the row is cut off or lacks a separator: the header has 7 columns and this row 2."),
        (ROW[:18] + ROW, "the row has a stray separator"),
        (ROW.replace("hall", '"hall'), 'a quote (") does not close'),
        (ROW.replace("hall", "ha\0\0"), "there is a zero byte"),
        ("a" * 100_001 + "\n", "the line is longer than 100 kB."),
    ],
    ids=lambda text: text[:20].replace("\0", ""),
)
def test_a_bad_row_is_named_by_its_true_line(refusal, small_blocks, row, cause):
    above = "Survey\n\n" + HEADER + ROW.replace(",t,", ',"two\nlines",') + "\n" + ROW * 93
    assert refusal(above + row + ROW * 9, truth=True).startswith(f"in.csv, line 100: {cause}")


@pytest.mark.parametrize("lost", range(2, len(ROW)))
def test_a_recording_cut_anywhere_in_its_last_row_is_refused(refusal, lost):
    assert refusal((HEADER + ROW * 30)[:-lost], truth=True).startswith("in.csv, line 31: ")


@pytest.mark.parametrize("stump", ["-", "-6"])
def test_a_cut_off_rssi_is_refused_even_in_a_short_file(refusal, stump):
    assert "line 3: the file seems cut off" in refusal(f"time,receiver,tag,rssi\n1,r,t,-60\n2,r,t,{stump}")


@pytest.mark.parametrize("content", [ROW * 30 + ROW[:-1], ROW + "2,r,t,-7,,1,2", ROW * 30 + "2,r,t,-70,,,"])
def test_a_whole_last_row_needs_no_line_end(read, content):
    assert len(read(HEADER + content, truth=True)) == content.count("\n") + 1


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(SwarmlocError, match=r"gone\.csv: there is no such file"):
        read_readings(tmp_path / "gone.csv")
    with pytest.raises(SwarmlocError, match="this is a folder"):
        read_readings(tmp_path)


SAMPLES = [HEADER + ROW * 3, "location;date;a;b\n" + "?;10-18-2016 11:15:21;-60,5;-200\n" * 3]
DAMAGE = st.tuples(st.integers(0, 150), st.integers(0, 12), st.text(',;"\n\t -.09e:NA\ufeff\xa0', max_size=4))


@pytest.mark.filterwarnings("error")
@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(SAMPLES), st.lists(DAMAGE, min_size=1, max_size=3))
def test_a_damaged_file_gives_sound_rows_or_a_message(read, content, damage):
    for start, length, text in damage:
        content = content[:start] + text + content[start + length :]
    with contextlib.suppress(SwarmlocError):
        found = read(content, truth=True)
        assert ((found.rssi_dbm < 0) & (found.time >= 0) & (found.count >= 1)).all()
        assert all(names.codes.min() >= 0 for names in (found.tag, found.receiver))
        assert found.line.max() <= content.count("\n") + 1
