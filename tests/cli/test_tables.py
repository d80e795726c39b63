"""CSV and TSV as people save them, and as the command writes them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

ROWS = [[1.5, 2, 1200], [-3.25, 4, 15000], [5, 1234.5, 7]]
BODY = "1.5,2,1200\n-3.25,4,15000\n5,1234.5,7\n"
CLEAN = "x,y,mass\n" + BODY
GERMAN = "x;y;mass\n1,5;2;1.200\n-3,25;4;15.000\n5;1.234,5;7\n"
BODIES = "struct Body { float2 position; int mass; };"


def numbered(text, start):
    return "".join(f"{start + index},{line}\n" for index, line in enumerate(text.splitlines()))


def save(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def read_all(weft, cases, element="double", declare=""):
    """Each case is a file's contents, or that and what follows the dot in its argument. One run reads them all."""
    words = []
    for index, case in enumerate(cases):
        text, ending = case if isinstance(case, tuple) else (case, "csv")
        save(f"{index}.{ending.partition(':')[0]}", text)
        words += [f"--arg=p{index}={index}.{ending}", f"--out=p{index}={index}.npy"]
    parameters = ", ".join(f"{element} *p{index}" for index in range(len(cases)))
    done = weft.run(f"{declare} kernel void k({parameters}) {{}}", *words)
    return [np.load(f"{index}.npy") for index in range(len(cases))], done.stderr


def check_all(weft, cases, wanted, **options):
    results, warnings = read_all(weft, cases, **options)
    assert [case for case, result in zip(cases, results, strict=True) if result.tolist() != wanted] == []
    assert warnings == ""


def test_encodings_line_ends_and_separators(weft):
    encodings = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
    cases = [("\ufeff" + text).encode(code) for code in encodings for text in ("Größe 😀\n" + CLEAN, BODY)]
    cases += [
        CLEAN.replace("mass", "Größe").encode("cp1252"),
        CLEAN.rstrip(),
        "\ufeff\ufeff" + BODY,
        ("\ufeff" + BODY).encode().decode("cp1252"),
        CLEAN + "\n\n  \n,,\n,,\n",
    ]
    cases += [text.replace("\n", end) for text in (CLEAN, BODY) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n")]
    cases += [text.replace(",", mark) for text in (CLEAN, BODY) for mark in (";", "\t", "|", " ", "  \t", ", ", " ; ")]
    cases += [(CLEAN.replace(",", "\t").encode("utf-16"), ending) for ending in ("tsv", "TXT", "CSV")]
    cases += ["sep=:\n" + CLEAN.replace(",", ":"), '"sep=,"\r\n' + BODY]
    check_all(weft, cases, ROWS)


def test_what_stands_around_the_numbers(weft):
    check_all(
        weft,
        [
            "Report 2024\n\n" + CLEAN,
            f"```csv\n{CLEAN}```\n",
            "Report; final\n" + BODY,
            "Report,,\n,,\n" + CLEAN,
            "Report, 2024\n\n" + GERMAN,
            "Exported,2024-01-02\nRows,3\n" + CLEAN,
            "Rows,3\n\n" + BODY,
            "where,,what\nx,y,mass\nm,-,kg\n" + BODY,
            '"x, ""a""","y\n(m)",mass\n"1.5", "2" ,1200\n-3.25,4,15000\n5,1234.5,7\n',
            '# made by "hand\n# x,y,mass\n1.5,2,1200\n# 1,2,3\n-3.25,4,15000\n5,1234.5,7\n',
            "".join(f",{line}\n" for line in CLEAN.splitlines()),
            ",x,y,mass\n" + numbered(BODY, 0),
            '"","x","y","mass"\n' + numbered(BODY, 1),
            ",0,1,2\n" + numbered(BODY, 0),
        ],
        ROWS,
    )


def test_spellings_of_numbers(weft):
    check_all(
        weft,
        [
            GERMAN,
            GERMAN.replace(".", "\u00a0"),
            GERMAN.replace(".", " ").replace(";", "\t"),
            '"1,5",2,1200\n"-3,25",4,15000\n5,"1234,5",7\n',
            '1.5,2,"1,200"\n\u22123.25,+4,"15,000"\n5.,"1,234.5",0x7\n',
            "15e-1;2.0;1'200\n-325E-2;4;1.5e+4\n05;1\u2019234.5;7\u00a0\n",
        ],
        ROWS,
    )
    (special,), _ = read_all(weft, ["NaN,-Infinity,inf,TRUE,false,.5,-0"])
    assert special.tobytes() == np.array([np.nan, -np.inf, np.inf, 1, 0, 0.5, -0.0]).tobytes()
    check_all(weft, ["9007199254740993\n-9223372036854775808\n3.0\n"], [2**53 + 1, -(2**63), 3], element="long")


def test_one_column_or_one_row_is_a_list(weft):
    column = "1.5\n-2\n1234.5\n"
    cases = [column, "PM2.5\n" + column, "Report 2024\n\nheight\n(m)\n" + column, "1.5,-2,1234.5", "1,5;-2;1234,5"]
    cases += ['"1,5"\n-2\n"1234,5"\n', "1,5;\n-2;\n1234,5;\n", ("x\n1,5\n-2\n1234,5\n", "csv:decimal=comma")]
    cases += [("1.5\n-2\n1,234.5\n", "csv:separator=none"), "Rows,3\n\n" + column, 'Title\n""\nx\n' + column]
    check_all(weft, cases, [1.5, -2, 1234.5])


def test_columns_go_to_members_by_name(weft):
    cases = [
        "position[0],position[1],mass\n1.5,2,3\n4,5,6\n",
        "Mass (kg),note,POSITION.Y,position_x,age\n3,a,2,1.5,9\n6,,5,4,n/a\n",
        "1.5,2,3\n4,5,6\n",
        "x,y,mass\n1.5,2,3\n4,5,6\n",
        ("m,b,a\n3,2,1.5\n6,5,4\n", "csv:columns=a,B,1"),
    ]
    for result in read_all(weft, cases, "Body", BODIES)[0]:
        assert (result["position"].tolist(), result["mass"].tolist()) == ([[1.5, 2], [4, 5]], [3, 6])
    cases = ["1,2,3", "Z,x,y\n3,1,2", "blue,green,red\n3,2,1", "c,b,a\n1,2,3"]
    check_all(weft, cases, [[1, 2, 3]], element="float3")
    save("t.csv", "mass,x,y\n3,1.5,2\n")
    weft.refuses("Body", "t.csv", "t.csv:1: no column is called 'position[0]'", ":columns=", declare=BODIES)


def test_a_header_stays_text_and_never_reaches_a_written_table(weft):
    save("t.csv", '=SUM(A1:A9),"+a ""b"", c\n%s%n </script>",@mass é\n1.5,2,3\n')
    weft.convert("Body", "t.csv", out="out.csv", declare=BODIES)
    assert Path("out.csv").read_text() == "position[0],position[1],mass\n1.5,2.0,3\n"
    weft.convert("int", "t.csv:columns=3,2", out="out.csv")
    assert Path("out.csv").read_text() == "3,2\n"
    weft.refuses("int", "t.csv", "'=SUM(A1:A9)'")
    save("t.csv", 'x,"%s%n </script>"\n1,0.5\n')
    weft.refuses("int", "t.csv", "'%s%n </script>'")


AMBIGUOUS = [
    ('"1,234"\n"5,678"\n', "1: '1,234' in column 1", {"decimal=point": [1234, 5678], "decimal=comma": [1.234, 5.678]}),
    ("a;b\n7;1.234\n", "2: '1.234' in column 2 ('b')", {"decimal=comma": [[7, 1234]], "decimal=point": [[7, 1.234]]}),
    ("x\n1,5\n2,5\n", "2: '1,5' could be", {"separator=none": [1.5, 2.5], "separator=comma": [[1, 5], [2, 5]]}),
    ("1,5\n2\n", "1: '1,5' could be one number", {"separator=none": [1.5, 2]}),
    ("1,234\n56,789\n", "1: '1,234' could be one number", {"separator=comma": [[1, 234], [56, 789]]}),
    ("1 000,5\n2,5\n", "1: '1 000,5' could be one number", {"separator=none": [1000.5, 2.5]}),
    ("a,b\noops,n/a\n1,2\n", "2: 'oops' in column 1 ('a') is not a number", {"lines=3-": [[1, 2]]}),
    ("1,5\n2,05\n", "1: '1,5' could be one number", {"separator=none": [1.5, 2.05]}),
    ("0,1\n0.5,2.0\n", "1: '0,1' could be a header", {"lines=2-": [[0.5, 2]], "lines=1-": [[0, 1], [0.5, 2]]}),
    ("2023,2024\n5,6\n", "1: '2023,2024' could be a header", {"lines=2-": [[5, 6]]}),
    ("0\n0.5\n2.0\n", "1: '0' could be a header", {"lines=2-": [0.5, 2]}),
    ("id,400,500\n1,2,3\n", "1: 'id' in column 1 is not a number", {"lines=2-": [[1, 2, 3]]}),
    ("about 1.5\n2\n", "1: 'about 1.5' is not a number", {"lines=2-": [2]}),
    ("a,b\n1,\n3,4\n", "2: column 2 ('b') is empty", {"missing=0": [[1, 0], [3, 4]]}),
    ("a,b\n1,2\n3\n", "3: '3' has 1 cell, but line 2 has 2", {"missing=NUMBER": None}),
    ("a\nn/a\n3\n", "2: 'n/a' in column 1 ('a') is a missing value", {"missing=0": [0, 3]}),
    ("a,b\n-,-\n1,2\n", "2: '-' in column 1 ('a') is a missing value", {"lines=3-": [[1, 2]]}),
    ('1\n""\n3\n', "2: column 1 is empty", {"missing=0": [1, 0, 3]}),
    ("#DIV/0!,1\n2,3\n", "1: '#DIV/0!' in column 1 is a missing value", {"missing=0": [[0, 1], [2, 3]]}),
    ("a,b\n1,2\nTotal,2\n", "3: 'Total' in column 1 ('a') is not a number", {"lines=-2": [[1, 2]]}),
    ("n,b\nu,2\nv,3\nTotal:,5\n", "4: 'Total:,5' is labelled", {"lines=-3": [2, 3], "lines=-4": [2, 3, 5]}),
    ("1,.5\n2,1\n4,1\n7,2.5\n", "4: '7,2.5' is the sum", {"lines=-3": [[1, 0.5], [2, 1], [4, 1]]}),
    ("1,2.5\nSource: us\n", "2: 'Source: us' in column 1", {"lines=-1": [1, 2.5]}),
    ("1.5,oak\n2,elm\n", "1: 'oak' in column 2", {"columns=A,B": None}),
    ("d,v\n2024-01-01,\n2024-01-02,2\n2024-01-03,3\n", "2: column 2 ('v') is empty", {"missing=0": [0, 2, 3]}),
    ("a b\n1 5 6\n2 7 8\n", "2: '1 5 6' has 3 cells, but line 1", {"lines=2-:columns=2-": [[5, 6], [7, 8]]}),
    ("a,b\n1,5,6\n2,7,8\n", "2: '1,5,6' has 3 cells, but line 1", {"lines=2-:columns=2-": [[5, 6], [7, 8]]}),
    ("Length, m\n1,5\n2,05\n", "2: '1,5' could be one number", {"separator=none": [1.5, 2.05]}),
    ("Длина, м\n1,5\n2,5\n", "2: '1,5' could be one number", {"separator=none": [1.5, 2.5]}),
    ("L (m,dry)\n1,5\n2,5\n", "2: '1,5' could be one number", {"separator=none": [1.5, 2.5]}),
    ("L, m\n1,5\nn/a\n", "2: '1,5' could be one number", {"separator=none": None}),
    ("1,5 200,5\n", "1: '1,5 200,5' could be", {"separator=space": [1.5, 200.5], "separator=comma": [1, 5200, 5]}),
    ("n v\nA 1,5\nB 2,5\n", "2: 'A 1,5' could be split at spaces", {"separator=space": [1.5, 2.5]}),
    ("Length,m\n1,5\n2,05\n", "2: '1,5' could be one number", {"separator=none": [1.5, 2.05]}),
    ("a\tb\n4\t5\t6\n9\t7\t8\n", "2: '4 5 6' has 3 cells", {"lines=2-:columns=2-": [[5, 6], [7, 8]]}),
    ("Sales, by year\n1,2,3\n", "2: '1,2,3' has 3 cells, but line 1 has 2 names", {"lines=2-": [1, 2, 3]}),
]


@pytest.mark.parametrize(("text", "phrase", "fixes"), AMBIGUOUS, ids=lambda value: str(value)[:12])
def test_ambiguous_tables_name_the_line_the_value_and_the_fix(weft, text, phrase, fixes):
    save("t.csv", text)
    weft.refuses("double", "t.csv", f"t.csv:{phrase}", *(f":{setting}" for setting in fixes))


ALIGNED = "year  rain  temp\n2021  10.5  14.1\n{}\n2023  12.0  13.9\n"


@pytest.mark.parametrize("settings", ["", ":columns=rain", ":missing=nan"])
@pytest.mark.parametrize(
    "line", ["2022        15.2", "      11.0  15.2", "2022           1", "2022      -115.2", "202200      15.2"]
)
def test_a_gap_between_spaces_shifts_no_cell(weft, line, settings):
    save("t.txt", ALIGNED.format(line))
    weft.refuses("double", f"t.txt{settings}", "t.txt:3:", "spaces cannot mark an empty one")


@pytest.mark.parametrize("name", ["Воронеж", "東京   "])
def test_a_gap_is_found_beside_other_scripts(weft, name):
    save("t.txt", f"name     rain  temp\n{name}  10.5  1\nBern           2\n")
    weft.refuses("double", "t.txt:columns=rain", "t.txt:3:", "spaces cannot mark an empty one")


@pytest.mark.parametrize("settings", ["", ":columns=2"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("year rain temp\n2021      14.1\n2022 11.0\n", 2),
        ("# year rain temp\n  2021 11.0\n  2022      14.1\n", 3),
        ("year  rain  temp\n2021        14.1\n2022        15.2\n", 2),
        ("year  rain (mm)  temp\n2021             14.1\n2022             15.2\n", 2),
        ("# year  rain  temp\n  2021        14.1\n  2022        15.2\n", 2),
        ("   year  rain  temp\n0  2021  10.5      \n1  2022        15.2\n", 2),
        ("  year rain temp\n1 2021 10.5     \n2 2022      15.2\n", 2),
        ("id      a  b\n998     5\n873435     50\n", 3),
        ("id     a b\n753    5\n318500   65\n", 3),
        ("year rain temp\n2021 10.5\n     11.0 15.2\n", 3),
    ],
)
def test_a_gap_is_found_where_no_row_is_full(weft, text, line, settings):
    save("t.txt", text)
    weft.refuses("double", f"t.txt{settings}", f"t.txt:{line}:", "spaces cannot mark an empty one", ":lines=2-")


def test_a_title_or_a_name_of_several_words_shows_no_gap(weft):
    cases = [("Results of the run\n1    5\n100    2\n", ""), ("Results of the run\n  1      5\n100      2\n", "")]
    cases += [("id   total rain\n1             5\n100           2\n", ""), ("n  a  b\n1  5\n100  2\n", "")]
    cases += [("# samples and errors\n1          5\n100          2\n", ""), ("   n  a\n1 5\n100 2\n", "")]
    cases += [("# x  y  (metres)\n         1          5\n       100          2\n", "")]
    cases += [("Results of the run\n1 5\n100     2\n", ":lines=2-")]
    check_each(weft, [(*case, [[1, 5], [100, 2]]) for case in cases])


@pytest.mark.parametrize("form", ["%d %10d %d", "%g %12g %12g", "%4d %6d %6d", "%d %-8d %d", "%.1f %10.1f %g"])
def test_a_format_whose_cells_drift_shows_no_gap(weft, form):
    data = np.array([[1, 512, 3], [10, 41, 4], [1000, 9, 5], [100000, 1, 6]])
    np.savetxt("t.txt", data, fmt=form, header="samples and their two errors")
    assert weft.convert("double", "t.txt").stderr == ""
    assert np.load("out.npy").tolist() == data.tolist()


def test_a_row_between_spaces_may_end_early(weft):
    cases = [(ALIGNED.format("2022  11.0"), ":missing=0:columns=temp", [14.1, 0, 13.9])]
    cases += [(ALIGNED.format("2022        15.2"), ":columns=year", [2021, 2022, 2023])]
    cases += [("id  t    status\n1   0.5  not converged\n2   0.7  converged\n", ":columns=2", [0.5, 0.7])]
    cases += [("1.0  2.0  # first\n10.25  20.25\n", ":columns=1,2", [[1, 2], [10.25, 20.25]])]
    check_each(weft, [*cases, ("1  2  3\n100  200\n", ":missing=0", [[1, 2, 3], [100, 200, 0]])])


def test_a_stray_quote_swallows_no_rows(weft):
    save("t.tsv", 'title\tn\nok\t1\n"Weird Al\t2\nfoo\t3\n12" single\t4\nz\t5\n')
    weft.refuses("int", "t.tsv:columns=n", "t.tsv:3:", "never closed")
    check_each(weft, [('title,n\n"two\nlines" ,1\n"Weird" Al,2\n', ":columns=n", [1, 2])])


@pytest.mark.parametrize(
    ("text", "settings", "loss"),
    [
        ("name,m\nVega,1\nDeneb,2\n", "", "'name'"),
        ("x,y\n1,2\n", ":columns=x", "'y'"),
        ("1\n2\n", ":lines=-1", ":lines"),
        ("1,2\n3,4\n", ":lines=2-", ":lines"),
    ],
)
def test_a_table_that_was_read_in_part_is_not_replaced(weft, text, settings, loss):
    save("t.csv", text)
    message = weft.convert("int", f"t.csv{settings}", out="./t.csv", status=1).stderr
    assert loss in message.partition("would lose")[2] and Path("t.csv").read_text() == text
    save("t.csv", "x,y,\n1,2,\n")
    weft("eval", "a + 1", "--arg", "a=t.csv:columns=y,x", "--out", "t.csv")
    assert Path("t.csv").read_text() == "3.0,2.0\n"


def test_each_fix_settles_its_table(weft):
    cases = [(text, f"csv:{fix}", wanted) for text, _, fixes in AMBIGUOUS for fix, wanted in fixes.items() if wanted]
    cases += [("a,b\n1,2\n3\n", "csv:missing=-1", [[1, 2], [3, -1]]), ("1\n\n3\n\n", "csv:missing=0", [1, 0, 3])]
    cases += [("1.5,oak\n2,elm\n", "csv:columns=1", [1.5, 2]), ("a;b\n1,5;2\n", "csv:columns=a,1-", [[1.5, 1.5, 2]])]
    cases += [("id,2023,2024\n1,2,3\n4,5,6\n", "csv:lines=2-2:columns=2024", [3])]
    results, _ = read_all(weft, [case[:2] for case in cases])
    assert [case for case, result in zip(cases, results, strict=True) if result.tolist() != case[2]] == []


def check_each(weft, cases):
    """Each case is a file's contents, its settings, its numbers, and the start of any warning."""
    results, warnings = read_all(weft, [(text, f"csv{settings}") for text, settings, *_ in cases])
    assert [case for case, result in zip(cases, results, strict=True) if result.tolist() != case[2]] == []
    wanted = [f"{index}.csv:{phrase}" for index, case in enumerate(cases) for phrase in case[3:]]
    for line, phrase in zip(warnings.splitlines(), wanted, strict=True):
        assert phrase in line


def test_rows_with_no_number_are_data_from_the_first(weft):
    second = ":columns=2:missing=-1"
    check_each(
        weft,
        [
            ("date,change\n2024-01-01,\n2024-01-02,2\n2024-01-03,3\n", ":columns=change:missing=-1", [-1, 2, 3]),
            ("name,x,y\nA,NA,NA\nB,NULL,NULL\nC,3,4\n", ":columns=x,y:missing=-1", [[-1, -1], [-1, -1], [3, 4]]),
            ("Title\n\n,x\n\nA,\n# note\nB\nC,3\n", second, [-1, -1, 3]),
            ("x,name\nkg,\n,A\n2,B\n", ":columns=x:missing=-1", [-1, 2]),
            ("2024-01-01,\n2024-01-02,2\n", second, [-1, 2]),
            ("A,NA\nB,2\n", second, [-1, 2]),
            ("a,b\n,\n1,2\n", second, [-1, 2]),
            ("a,b\n,\n1,2\n", second + ":lines=2-", [-1, 2]),
            ("a,b\n,\n1,2\n", ":columns=b", [2], "2: this empty row is left out"),
            ("a\n\n1\n", ":missing=-1", [1], "2: this empty row is left out"),
            ("a,b\n1,2\n,\n", second, [2], "3: empty rows at the end are left out"),
            ("room,area\nLobby,40\nHall,55\nRoof,\n101,20\n102,22\n", second, [40, 55, -1, 20, 22]),
            ("room,area\nLobby,40\nRoof\n101,20\n", second, [40, -1, 20]),
            ("room,a,b\nLobby,40,\n\n101,20,4\n", second, [40, 20]),
            ("name,a\nA,1\nB,2\nC,\n4,5\n", second, [1, 2, -1, 5]),
        ],
    )


def test_skipped_rows_that_could_be_data_draw_a_warning(weft):
    second = ":columns=2:missing=-1"
    check_each(
        weft,
        [
            ("name,x\nVega,unknown\nDeneb,2\n", second, [2], "2: 'Vega,unknown' is taken for part of the header"),
            (",x\nVega,unknown\nDeneb,2\n", second, [2], "2: 'Vega,unknown' is taken for part"),
            ("a,b\nErr:502,Err:502\n1,2\n", second, [2], "2: 'Err:502,Err:502' is taken for part"),
            ("name,x\nA,<0.5\nB,2\n", second, [2], "2: 'A,<0.5' is taken for part"),
            ("A,\nB,2\n", second, [2], "1: 'A' is taken for part"),
            ("room,area\nLobby,40\nHall,unknown\n101,20\n", second, [20], "2: 'Lobby,40' is left out"),
            ("name,x\nA,1\n# of items,5\nB,2\n", second, [1, 2], "3: '# of items,5' is left out as a comment"),
            ("name,x\n# of items,5\n\nB,2\n", second, [2], "2: '# of items,5' is left out as a comment"),
            ('name,x\nA,1\n"# of items",5\n# a note, too\n', second, [1, 5]),
            ("day,v,t,a\n[UTC],km/h,°C,m/s2\n2024-01-01,2,3,4\n", second, [2]),
            ("Model,DPO\nPoints,1\n\ntime,level\ns,mV\n0,2\n", second, [2], "2: 'Points,1' is left out"),
            ("Model,DPO\nPoints,1\ntime,level\n0,2\n", ":columns=level", [2], "2: 'Points,1' is left out"),
            ("Points,1\n\ntime,level\ns,mV\n0,2\n", second, [2]),
            (",a,b\n,(sum),(sum)\nname,,\nA,2,3\n", second, [2]),
        ],
    )


def test_the_index_under_a_short_header_is_left_out(weft):
    written = '"a" "b"\n"1" 1.5 2\n"2" 3 4\n'
    cases = [written.replace(" ", mark) for mark in " \t,;"]
    cases += ["     a  b\n0  1.5  2\n1  3.0  4\n", "      a  b\nid        \n0   1.5  2\n1   3.0  4\n"]
    cases += [(written, "txt:lines=2-"), ('"b" "a"\n"Vega" 2 1.5\n"Deneb" 4 3\n', "txt:columns=a,b")]
    check_all(weft, cases, [[1.5, 2], [3, 4]])
    check_each(
        weft,
        [
            ('"x"\n"1" 1.5\n"2" NA\n', ":missing=-1", [1.5, -1]),
            ('"x"\n"A" NA\n"B" 2\n', ":columns=x:missing=-1", [-1, 2]),
            ("     a\n7  1.5\n3  3.0\n", "", [1.5, 3], "1: left out as labels: column 1"),
            ("a\tb\n1\t5\t6\n2\t7\t8\n", "", [[5, 6], [7, 8]], "1: 'a b' is one name short"),
            ("Results\n1 2.5\n2 3.5\n", "", [[1, 2.5], [2, 3.5]], "1: 'Results' is taken for a title"),
            ('"Title"\n"1","2.5"\n"2","3.5"\n', "", [[1, 2.5], [2, 3.5]]),
            ("Test results\n4 5 6\n7 8 9\n", "", [[4, 5, 6], [7, 8, 9]]),
        ],
    )


def test_decimal_commas_beside_dates_and_spaces(weft):
    body = "1,5 2,5\n3,5 -4\n"
    cases = ["a b\n" + body, body, (body, "txt:decimal=comma"), "Report, March 2024\n\n" + body.replace(" ", "   ")]
    cases += ["t, s   U, mV\n" + body]
    check_all(weft, [*cases, '"a" "b"\n"1" 1,5 2,5\n"2" 3,5 -4\n'], [[1.5, 2.5], [3.5, -4]])
    check_each(
        weft,
        [
            ("d;v\n01.02.2024;1,5\n2.2.24;2,5\n", "", [1.5, 2.5], "1: left out as labels: column 1 ('d')"),
            ("d;v\n01.02.2024;\n02.02.2024;1.234.567\n", ":columns=v:missing=-1", [-1, 1234567]),
            ("d v\n01.02.2024 1,5\n02.02.2024 2,5\n", ":columns=v", [1.5, 2.5]),
            ("id,mass\n7,1 200\n8,15 000\n", "", [[7, 1200], [8, 15000]]),
            ("room, n\nRoom 1,5\nRoom 2,6\n", ":columns=n", [5, 6]),
            ("phone,n\n555 1234,5\n555 4321,6\n", ":columns=n", [5, 6]),
            ("1 Jan 2024,5\n2 Jan 2024,6\n", ":columns=2", [5, 6]),
        ],
    )


def test_a_column_with_the_name_of_the_argument_is_pointed_out(weft):
    save("t.csv", "id,X\n1,2\n3,4\n")
    save("k.js", "function (x) { return x[0][1]; }")
    advice = "t.csv:1: all 2 columns are read, row by row. For 'X' alone, add :columns=X to the file's name\n"
    source = "kernel void k(float *x, const float *other, const float2 *id) {}"
    for done in [
        weft.run(source, "--arg=x=t.csv", "--arg=other=t.csv", "--arg=id=t.csv"),
        weft("eval", "x", "--arg=x=t.csv", "--arg=id=t.csv:columns=1-2", "--device=interp"),
        weft("run", "k.js", "--size=1", "--arg=x=t.csv", "--device=interp"),
    ]:
        assert done.stderr.endswith(advice) and done.stderr.count("\n") == 1


def test_the_likelier_reading_comes_with_a_warning(weft):
    cases = [
        ("1,2\n3,4\n", [[1, 2], [3, 4]], "1: '1,2' could be one number or 2"),
        ("x, y\n1,2\n3,4\n", [[1, 2], [3, 4]], "2: '1,2' could be one number or 2"),
        ("Total cost\n1 234\n5 678\n", [[1, 234], [5, 678]], "2: '1 234' could be one number or 2"),
        ("day,n\n2024-01-01,1\n2024-01-02,2\n", [1, 2], "1: left out as labels: column 1 ('day')"),
        (",n\n7,1\n3,2\n", [1, 2], "1: left out as labels: column 1"),
        ("Sensor 1\n5\n", [5], "1: 'Sensor 1' is taken for the column's name"),
        ("x\noops\n5\n", [5], "2: 'oops' is taken for the column's name"),
        ("1_000\n5\n", [5], "1: '1_000' is taken for the column's name"),
        ("O.5\n5\n", [5], "1: 'O.5' is taken for the column's name"),
        ("1/2;12:30\n5;6\n", [[5, 6]], "1: '1/2;12:30' is taken for a header"),
        ("1\n\n3\n", [1, 3], "2: this empty row is left out"),
        ("1\n2\n4\n7\n", [1, 2, 4, 7], "4: read as data, but '7' is the sum"),
        ("0\n0.5\n", [0, 0.5], "1: read as data, but '0' could be a header"),
    ]
    results, warnings = read_all(weft, [case[0] for case in cases])
    assert [result.tolist() for result in results] == [case[1] for case in cases]
    for index, (line, case) in enumerate(zip(warnings.splitlines(), cases, strict=True)):
        assert line.startswith("weft: warning: ") and f"{index}.csv:{case[2]}" in line
    check_all(weft, ["1,2\n3,4\n", "Title\n1,2\n3,4\n"], [[1, 2], [3, 4]], element="float2")
    check_all(weft, ["hour,minute\n1,02\n3,04\n", "width, height\n1, 2\n3, 4\n"], [[1, 2], [3, 4]])
    check_all(weft, ["0,1,2\n3,4,5\n"], [[0, 1, 2], [3, 4, 5]])
    weft.refuses("float", "0.csv:lines=3-", "no rows of numbers")
    save("t.csv", "1,5\n2,5\n")
    weft.refuses("float", "t.csv", "t.csv:1: '1,5'", "one thread for each of its lines", size=2)


@pytest.mark.parametrize(
    ("element", "text", "settings", "phrase"),
    [
        ("float", "", "", "t.csv is empty"),
        ("float", "x,y\n", "", "no rows of numbers: its last is line 1, 'x,y'"),
        ("float", 'x\n"1\n2\n', "", "t.csv:2: the quote that opens cell 1 is never closed"),
        ("float", '"a\r\nb",c\r\n1,2\r\n$3,4\r\n', "", "t.csv:4: '$3' in column 1 ('a\\x0D\\x0Ab') is not a number"),
        ("float", "a,b\n5%,1\n6%,2\n", "", "t.csv:2: '5%' in column 1 ('a') is not a number"),
        ("float", "x\n\uff11.\uff15\n2\n", "", "t.csv:2: '\uff11.\uff15' in column 1"),
        ("float", "x\nabout 1.5\n2\n", "", "t.csv:2: 'about 1.5' is not a number"),
        ("float", "1.5;2\n3;4,5\n", "", "t.csv:2: '4,5' in column 2 has a decimal comma, but on line 1 '1.5'"),
        ("float", "1.5,2\n3,4,5\n", "", "t.csv:2: '3,4,5' has 3 cells, but line 1 has 2"),
        ("float", "1.5\n", ":decimal=comma", "'1.5' in column 1 is not a number with a decimal comma"),
        ("int", "a,b\n1,2\n3,4.5\n", "", "4.5 at t.csv:3, column 2 ('b') does not fit int"),
        ("float3", "a,b\n1,2\n3,4\n5,6\n", "", "t.csv:2: '1,2' has 2 numbers, but one float3 has 3"),
        ("float", CLEAN, ":columns=z", "no column is called 'z': the header is 'x,y,mass'"),
        ("float", CLEAN, ":columns=4", "has columns 1 to 3, so not 4"),
        ("float", CLEAN, ":lines=3-2", "lines= takes"),
        ("float", CLEAN, ":decimal=dot", "point, comma"),
        ("float", CLEAN, ":header=1", "'header=1' is not a table's setting"),
        ("float", b"PK\3\4", "", "save the sheet as CSV"),
        ("float", "1,2".encode("utf-16-le"), "", "UTF-16 with no byte order mark"),
        ("float", "1,2".encode("utf-16")[:-1], "", "UTF-16 that is damaged"),
        ("float", "1," * 2**20, "", "at most 1048576 cells"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_wrong_tables(weft, element, text, settings, phrase):
    save("t.csv", text)
    weft.refuses(element, "t.csv" + settings, phrase)


@pytest.mark.parametrize(("name", "mebibytes"), [("big.csv", 1024), ("big.json", 256)])
def test_text_has_a_limit(weft, name, mebibytes):
    Path(name).touch()
    os.truncate(name, mebibytes * 2**20 + 1)
    weft.refuses("float", name, f"limit of {mebibytes} MiB")


def test_too_many_cells_are_refused_before_any_is_stored(weft):
    # Reading would stop at the first line, which is too wide.
    Path("big.csv").write_bytes(b"1," * 2**20 + b"," * 2**27)
    weft.refuses("float", "big.csv", "limit of 134217728 cells")
    os.remove("big.csv")


def test_written_numbers_read_back_exactly(weft):
    random = np.random.default_rng(1)
    codes = {"half": "f2", "float": "f4", "double": "f8", "long": "i8", "ulong": "u8", "byte": "i1"}
    data = {element: np.frombuffer(random.bytes(12000), code).copy().reshape(-1, 3) for element, code in codes.items()}
    for element in ("half", "float", "double"):
        data[element][np.isnan(data[element])] = np.nan
        data[element][:2] = [[0.1, -0.0, 2], [np.inf, -np.inf, np.nan]]
    data["float"][2, 0] = np.array(0x15AE43FD, "u4").view("f4")  # its shortest text rounds wrongly through a double
    for element, numbers in data.items():
        np.save(f"{element}.npy", numbers)
    source = "kernel void k(" + ", ".join(f"{element} *{codes[element]}" for element in codes) + ") {}"
    for before, after in (".npy", ".csv"), (".csv", "-back.npy"):
        weft.run(source, *(w for e, c in codes.items() for w in (f"--arg={c}={e}{before}", f"--out={c}={e}{after}")))
    for element, numbers in data.items():
        assert np.loadtxt(f"{element}.csv", numbers.dtype, delimiter=",").tobytes() == numbers.tobytes()
        assert np.load(f"{element}-back.npy").tobytes() == numbers.tobytes()
        assert numbers.dtype.kind != "f" or Path(f"{element}.csv").read_text().startswith(
            "0.1,-0.0,2.0\ninf,-inf,nan\n"
        )


def test_rows_of_a_written_table(weft):
    cases = [
        ("bool", "[true,false]", "a.csv", "1\n0\n"),
        ("int", "[[[1,2]],[[3,4]]]", "b.TSV", "1\t2\n3\t4\n"),
        ("int2", "[1,2,3,4]", "c.csv", "1,2\n3,4\n"),
        ("float2x2", "[[[1,2],[3,4]]]", "d.csv", "1.0,2.0,3.0,4.0\n"),
        ("Body", '[{"position": [1,2], "mass": 3}]', "e.csv", "position[0],position[1],mass\n1.0,2.0,3\n"),
    ]
    source = BODIES + "kernel void k(" + ", ".join(f"{case[0]} *{case[2][0]}" for case in cases) + ") {}"
    weft.run(source, *(w for _, value, f, _ in cases for w in (f"--arg={f[0]}={value}", f"--out={f[0]}={f}")))
    assert [Path(case[2]).read_text() for case in cases] == [case[3] for case in cases]


def test_every_command_reads_and_writes_tables(weft):
    os.mkdir("a:b")
    save("a:b/t.csv", GERMAN)
    weft("eval", "a * 2", "--arg", "a=a:b/t.csv:columns=y,x", "--out", "out.csv")
    assert Path("out.csv").read_text() == "4.0,3.0\n8.0,-6.5\n2469.0,10.0\n"
    save("k.js", "function (a) { return a[this.thread.x][2]; }")
    weft("run", "k.js", "--size", 3, "--arg", "a=a:b/t.csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == "1200.0\n15000.0\n7.0\n"
    buffers = [{"name": "x", "type": "int", "data": "t.csv:columns=mass"}]
    save("a:b/g.json", json.dumps({"version": 1, "buffers": buffers, "nodes": [{"kind": "barrier"}]}))
    weft("graph", "a:b/g.json", "--run", "--out", "x=out.csv")
    assert Path("out.csv").read_text() == "1200\n15000\n7\n"
