//! Ranges, lists and tables, as people and their programs save them.

use std::path::Path;

use anyhow::Result;
use gleaner_core::BadInput;
use gleaner_parameters::{Parameters, Template};

type Reader = fn(&Path) -> Result<Parameters>;

/// The header and rows, as `a|b / 1|2`.
fn shown(parameters: &Parameters) -> String {
    let rows = (0..parameters.len()).map(|index| parameters.row(index));
    [parameters.columns()].into_iter().chain(rows).map(|row| row.join("|")).collect::<Vec<_>>().join(" / ")
}

fn read(reader: Reader, content: impl AsRef<[u8]>) -> Result<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), content).unwrap();
    reader(file.path()).map(|parameters| shown(&parameters))
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.is::<BadInput>() && error.to_string().contains(cause), "{error}");
}

#[test]
fn arrays_count_in_steps() {
    assert_eq!(shown(&Parameters::array("0-11:5").unwrap()), "index / 0 / 5 / 10");
    assert_eq!(shown(&Parameters::array("7").unwrap()), "index / 7");
    assert!(postcard::to_stdvec(&Parameters::array("1-100000000").unwrap()).unwrap().len() < 16);
    for (spec, cause) in [("9-1", "backwards"), ("1-9:0", "step"), ("0-100000000", "million"), ("1..9", "1-100")] {
        assert_refused(Parameters::array(spec), cause);
    }
}

#[test]
fn lists_from_any_editor_give_the_same_lines() {
    for content in ["\u{feff}a b\r\n\r\né \r\n".into(), "a b\r \ré".into(), utf16("a b\r\né\r\n")] {
        assert_eq!(read(Parameters::lines, content).unwrap(), "line / a b / é");
    }
    assert_refused(read(Parameters::lines, "\n \n"), "empty");
}

#[test]
fn tables_from_any_spreadsheet_give_the_same_rows() {
    let expected = "name|top rate / é|0.5 / b|1234.5";
    for content in [
        "name,top rate\né,0.5\nb,1234.5",
        "\u{feff}\"name\", top rate \r\n\r\né, \"0.5\"\r\n,\r\nb,1234.5\r\n",
        "name,\"top\rrate\",,\ré,0.5,,\rb,1234.5,,\r",
        "name;top rate\né;0,5\nb;1.234,5\n;\n",
        "sep=|\nname|top rate\né|0.5\nb|1234.5\n",
        "Runs, March;\n;\nname;top rate\né;0,5\nb;1234,5\n",
        "Runs\n\n,name,top rate\n,é,0.5\n,b,1234.5\n",
    ] {
        assert_eq!(read(Parameters::table, content).unwrap(), expected, "{content:?}");
    }
    assert_eq!(read(Parameters::table, utf16("name\ttop rate\r\né\t0,5\r\nb\t1234,5\r\n")).unwrap(), expected);
}

#[test]
fn quoted_cells_stay_whole() {
    assert_eq!(read(Parameters::table, "a,b\r\n\"x\r\ny\",\"1,2\"\r\n").unwrap(), "a|b / x\ny|1,2");
    assert_eq!(read(Parameters::table, "a\n\"x;y\"\nz").unwrap(), "a / x;y / z");
}

#[test]
fn damaged_tables_are_refused_by_name() {
    for (content, cause) in [
        (&b"a,b\n\n\"1\n\",2\n\n3\n"[..], "line 6: the row has 1 cell"),
        (b"rate\n0,5\n0,7,1\n", "line 2: the row has 2 cells"),
        (b"Runs\na,b\n1,2\n", "title"),
        (b"Runs\n\nname\na\nb\n", "title"),
        (b"a,b,a\n1,2,3\n", "two columns are named \"a\""),
        (b",a\n0,2\n", "column 1 holds values but has no name"),
        (b"1,2\n3,4\n", "only numbers"),
        (b"a,b\n1,2\na,b\n", "line 3: the header is repeated"),
        (b"a,b\n,\n", "no rows"),
        (b"a,b\n1,\"2\n3,4\n", "line 2: a quote"),
        (b"a;b\n1;1,234\n", "1234 or 1.234"),
        (b"a;b\nx;1.000\ny;2.500\nz;500\n", "1000 or 1.000"),
        (b"a\n1,234\n", "1234 or 1.234"),
        (b"a;b\n0,5;1.234\n", "1234 or 1.234"),
        (b"a,b\n1,\0\n", "line 2: there is a NUL"),
        (b"a,b\n1,caf\xe9\n", "line 2: the text is not UTF-8"),
        (b"PK\x03\x04", ".xlsx"),
    ] {
        assert_refused(read(Parameters::table, content), cause);
    }
}

#[test]
fn a_huge_file_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((64 << 20) + 1).unwrap();
    assert_refused(Parameters::lines(file.path()), "64 MiB");
}

#[test]
fn nothing_that_decodes_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let columns = ["é".to_owned()];
    let samples = [
        postcard::to_stdvec(&Parameters::values("é", ["é", "", "xé"].map(String::from))).unwrap(),
        postcard::to_stdvec(&Parameters::array(&format!("{}-{}:3", u64::MAX - 9, u64::MAX)).unwrap()).unwrap(),
        postcard::to_stdvec(&Template::parse_value("a{é}{id}", &columns).unwrap()).unwrap(),
    ];
    for _ in 0..20_000 {
        let mut bytes = random.choice(&samples).unwrap().clone();
        for _ in 0..2 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..) >> random.u8(..8);
        }
        if let Ok(parameters) = postcard::from_bytes::<Parameters>(&bytes) {
            for index in [0, 1, parameters.len().saturating_sub(1), u64::MAX] {
                assert_eq!(parameters.row(index).len(), parameters.columns().len());
            }
        }
        if let Ok(template) = postcard::from_bytes::<Template>(&bytes) {
            let _ = (template.expand(1, &columns), template.program(), template.uses_row());
        }
    }
}

#[test]
fn a_number_is_read_by_the_decimal_mark_that_the_table_shows() {
    for content in ["x\n1,25\n0,5\n", "x;\n1.25;\n0.5;\n", "x;\n1,25;\n0,5;\n", "x\n1.25\n0.5\n"] {
        assert_eq!(read(Parameters::table, content).unwrap(), "x / 1.25 / 0.5", "{content:?}");
    }
    for content in ["x;y\n1.250;0.5\n", "x,y\n1.250,2\n", "x\ty\n1.250\t2\n"] {
        assert!(read(Parameters::table, content).unwrap().starts_with("x|y / 1.250|"), "{content:?}");
    }
}
