import gzip
import re

import numpy as np
import pytest
from support.tables import XYZW, read_file, table_text

from quat_gpu_node.errors import InputError

CLEAN = table_text("time,note,qw,qx,qy,qz", "0.{i}5,ok,{w},{x},{y},{z}")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
STAMPS = [50_000_000, 150_000_000, 250_000_000]

FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": re.sub(r"([^,\n]+),?", lambda cell: cell[1].center(14), CLEAN),
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.replace("ok", "café").encode("cp1252"),
    "upper case": CLEAN.upper(),
    "minus signs": CLEAN.replace("-", "−"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n"),
    "rows of separators": CLEAN.replace("\n", "\n,,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "one trailing separator": HEADER + ROWS[0] + ROWS[1].replace("\n", ",\n") + ROWS[2],
    "title": "Run 7; 2024-03-01 12:00, indoors\nRate,100,,,,\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# a, b\n// c\n" + HEADER + ROWS[0] + "#" + ROWS[0] + ROWS[1] + ROWS[2] + "% end",
    "commented header": "# Format: time note qw qx qy qz\n" + "".join(ROWS),
    "units row": HEADER + "s,,-,-,-,-\n" + "".join(ROWS),
    "repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "separators in text": CLEAN.replace("ok", "a;\tb|c"),
    "numbers in text": CLEAN.replace(",", ";").replace("ok", "1, 2, 3, 4, 5, 6, 7"),
    "line break in text": CLEAN.replace("ok", '"a,\nb"'),
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, form):
    got = read(FORMS[form])
    assert (got.xyzw.tolist(), got.stamps, got.table.damage) == (XYZW, STAMPS, [])


@pytest.mark.parametrize("cell", ["", " ", "nan", "NaN", "N/A", "#N/A"])
@pytest.mark.parametrize("header", ["qx,qy,qz,qw", ""])
def test_a_missing_value_is_an_invalid_sample(read, cell, header):
    got = read(table_text(header, "{x},{y},{z},{w}").replace("0.038135", cell), order="xyzw")
    np.testing.assert_array_equal(got.xyzw, [[np.nan, *XYZW[0][1:]], *XYZW[1:]])


def test_a_row_of_nan_is_an_invalid_sample_and_a_blank_one_is_none(read):
    got = read(HEADER + "0.01,,nan,nan,nan,nan\n0.02,,,,,\n" + "".join(ROWS))
    assert np.isnan(got.xyzw[0]).all()
    assert got.stamps == [10_000_000, *STAMPS]


@pytest.mark.parametrize("empty", ["\n", ",,,,,\n"])
@pytest.mark.parametrize(
    "remarks", ["Measured on Monday\n", "Measured on Monday", "Mean,,0.5,0.5,0.5,0.5\n\nRate: 10 Hz,,,,,\n"]
)
def test_remarks_below_an_empty_row_are_left_out_with_a_note(read, empty, remarks):
    got = read(CLEAN + empty + remarks)
    assert (got.xyzw.tolist(), got.stamps, got.table.damage) == (XYZW, STAMPS, [])
    assert remarks[:4] in "".join(got.table.notes)
    with pytest.raises(InputError, match="line 6"):
        read(CLEAN + empty + remarks.partition("\n")[0] + "\n" + ROWS[0])


def test_a_row_that_starts_with_a_word_is_no_remark(read):
    text = table_text("label,qx,qy,qz,qw", "\nwalk,{x},{y},{z},{w}")
    assert read(text).xyzw.tolist() == XYZW


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-0.153046", "oops"), "line 3, column qx: 'oops' is not a number"),
        (CLEAN.replace("0.15,", "#DIV/0!,"), "line 3, column time: '#DIV/0!'"),
        (CLEAN.replace("-0.153046,", ""), "line 3 has 5 cells where 6 are expected"),
        (CLEAN.replace("-0.153046,", "1,2,"), "line 3 has 7 cells where 6 are expected"),
        (CLEAN.replace("0.15,ok", '0.15,"ok'), "line 3 has a quote that is never closed"),
        ('qx,qy,qz,qw,note\n0,0,0,1,"5 in\n0,0,1,0,ok\n', "line 2 has a quote that is never closed"),
        ('qx,qy,qz,qw\n100,200,300,"15,000"\n', "line 2, column qw: '15,000' .* thousands"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(InputError, match=f"log.csv: {message}"):
        read(text)


@pytest.mark.parametrize("padding", ["", "\0" * 99])
@pytest.mark.parametrize("lost", range(5, len(ROWS[2])))
def test_a_cut_last_line_is_damage(read, lost, padding):
    got = read(CLEAN[:-lost] + padding)
    assert got.xyzw.tolist() == XYZW[:2]
    assert len(got.table.damage) == 1
    assert re.search(r"line,? 4\b", got.table.damage[0])


@pytest.mark.parametrize("blank", [b"\0", b"\xff"])
@pytest.mark.parametrize("last", ["", "0,0,0,1,im"])
def test_padding_that_a_power_cut_left_is_damage(read, last, blank):
    got = read((table_text("qx,qy,qz,qw,frame_id", "{x},{y},{z},{w},imu") + last).encode() + blank * 200_000)
    assert got.xyzw.tolist() == XYZW
    assert re.search(r"line,? 5\b", got.table.damage[0])


@pytest.mark.parametrize("row", ["0.35,ok,1,0,0,0", "0.35,ok,0.707,0,0,0.707"])
def test_a_short_last_value_is_no_damage(read, row):
    got = read(CLEAN + row)
    assert (len(got.xyzw), got.table.damage) == (4, [])


@pytest.mark.parametrize("label", ["#5", "#NV"])
@pytest.mark.parametrize("row", [0, 1])
def test_a_row_that_starts_like_a_comment_is_kept_or_refused(read, label, row):
    text = table_text("FIRST,qx,qy,qz,qw", "{i},{x},{y},{z},{w}").replace(f"\n{row},", f"\n{label},")
    assert read(text.replace("FIRST", "label")).xyzw.tolist() == XYZW
    with pytest.raises(InputError, match=f"line {row + 2}, column time_s: '{label}'"):
        read(text.replace("FIRST", "time_s"))


@pytest.mark.parametrize("mark", ["# ", "#", ""])
def test_joined_files_must_agree_in_their_headers(read, mark):
    first = table_text(mark + "t qx qy qz qw", "0.{i} {x} {y} {z} {w}")
    assert read(first + first).xyzw.tolist() == XYZW * 2
    with pytest.raises(InputError, match="line 5"):
        read(first + table_text(mark + "t qw qx qy qz", "1.{i} {w} {x} {y} {z}"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b"PK\x03\x04\x14\x00[Content_Types].xml", "binary.*save it as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0), "binary.*unpack it"),
        (b"version https://git-lfs.github.com/spec/v1\n", "begins 'version https://git-lfs"),
        (b'[{"qx": 0}]', "no row of four numbers"),
        (bytes(range(256)), "binary"),
        (b"Dear reader\nthis is a letter\n", "no row of four numbers"),
        (b"x" * 3_000_000, "line 1 is longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=f"log.csv: .*{message}"):
        read(content)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_file(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a regular file"):
        read_file(tmp_path)


def test_an_empty_first_cell_before_a_hash_makes_no_comment(read):
    assert read(table_text("note\tn\tqx\tqy\tqz\tqw", "\t#{i}\t{x}\t{y}\t{z}\t{w}")).xyzw.tolist() == XYZW
