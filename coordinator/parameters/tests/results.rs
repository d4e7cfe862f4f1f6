//! What `results.csv` holds.

use gleaner_parameters::{Dialect, Parameters, ResultRow, ResultsTable};

/// The table for one task per output, and whether each output held an answer.
fn results(column: &str, value: &str, outputs: &[&str]) -> (String, Vec<bool>) {
    let mut table = ResultsTable::new(&[column.to_owned()], Dialect::default(), &std::env::temp_dir()).unwrap();
    let parameters = &[value.to_owned()];
    let answered = (1..).zip(outputs).map(|(id, output)| {
        let (state, worker, cause, stdout) = ("done", "pc", "", Some(output.as_bytes()));
        let row = ResultRow { id, parameters, state, exit_status: Some(0), seconds: Some(1.5), worker, cause, stdout };
        table.add(&row).unwrap()
    });
    let answered = answered.collect();
    let mut out = Vec::new();
    table.write(&mut out).unwrap();
    (String::from_utf8(out).unwrap(), answered)
}

#[test]
fn answers_become_columns_in_order_of_appearance() {
    let whole = "{\n \"z\": 1.10,\n \"a\": [1, {\"b c\": 2e400}]\n}\n";
    let last_line = "{\"old\": 1}\r\n{\"state\": \"NaN\\\"\", \"z\": -Infinity, \"a\": null}\r\nbye";
    let (table, answered) = results("id", "x", &[whole, "[1]", last_line]);
    assert_eq!(answered, [true, false, true]);
    let expected = r#"id,id_2,state,exit_status,seconds,worker,cause,z,a,state_2
1,x,done,0,1.500,pc,,1.10,"[1,{""b c"":2e400}]",
2,x,done,0,1.500,pc,,,,
3,x,done,0,1.500,pc,,'-Infinity,,"NaN"""
"#;
    assert_eq!(table, expected);
}

#[test]
fn nothing_can_run_as_a_formula() {
    let (table, _) = results("=a", "-1+1", &[r#"{"@k": " =1", "n": -1.5e-3, "s": "x;=1"}"#]);
    let expected =
        "id,'=a,state,exit_status,seconds,worker,cause,'@k,n,s\n1,'-1+1,done,0,1.500,pc,,' =1,-1.5e-3,x;'=1\n";
    assert_eq!(table, expected);
}

#[test]
fn collected_columns_are_capped() {
    let members: Vec<_> = (0..1100).map(|key| format!("\"k{key}\": 0")).collect();
    let (table, _) = results("a", "x", &[&format!("{{{}}}", members.join(","))]);
    assert!(table.lines().all(|line| line.split(',').count() == 1007));
}

#[test]
fn only_our_own_table_is_recognised() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), results("a", "x", &["{}"]).0).unwrap();
    assert!(ResultsTable::is_results_file(file.path()));
    std::fs::write(file.path(), "id,state\n1,Ohio\n").unwrap();
    assert!(!ResultsTable::is_results_file(file.path()));
}

fn saved(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), content).unwrap();
    file
}

/// A sweep of this table, and its results if every task prints `answer`.
fn sweep(table: impl AsRef<[u8]>, answer: &str) -> (Parameters, Vec<u8>) {
    let rows = Parameters::table(saved(table).path()).unwrap();
    let (mut table, mut out) =
        (ResultsTable::new(&rows.columns(), rows.dialect(), &std::env::temp_dir()).unwrap(), vec![]);
    for id in 1..=rows.len() {
        let (state, worker, cause, stdout) = ("failed", "pc", "", Some(answer.as_bytes()));
        let parameters = &rows.row(id - 1);
        let row = ResultRow { id, parameters, state, exit_status: Some(1), seconds: Some(1.5), worker, cause, stdout };
        table.add(&row).unwrap();
    }
    table.write(&mut out).unwrap();
    (rows, out)
}

fn cells(rows: &Parameters) -> Vec<String> {
    (0..rows.len()).map(|index| rows.row(index).join("|")).collect()
}

#[test]
fn results_are_saved_as_the_table_was_and_read_back() {
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (preamble, separator, table, row) in [
        ("", ",", "é,0.5", "1,é,0.5,failed,1,1.500,pc,,-2.5e-3"),
        ("\u{feff}", ";", "é;0,5", "1;é;0,5;failed;1;1,500;pc;;-2,5e-3"),
        ("", ";", "é;5", "1;é;5;failed;1;1,500;pc;;-2,5e-3"),
        ("", ";", "é;0.5", "1;é;0.5;failed;1;1.500;pc;;-2.5e-3"),
        ("", "\t", "é\t5", "1\té\t5\tfailed\t1\t1.500\tpc\t\t-2.5e-3"),
        ("\u{feff}", "\t", "é\t5,5%", "1\té\t5,5%\tfailed\t1\t1,500\tpc\t\t-2,5e-3"),
        ("sep=|\n", "|", "=é|0.5", "1|'=é|0.5|failed|1|1.500|pc||-2.5e-3"),
    ] {
        let header = "id a b state exit_status seconds worker cause y".replace(' ', separator);
        let encode = if preamble == "\u{feff}" && separator == "\t" { utf16 } else { String::into_bytes };
        let (rows, results) = sweep(encode(format!("{preamble}a{separator}b\r\n{table}\r\n")), r#"{"y": -2.5e-3}"#);
        assert!(results == encode(format!("{preamble}{header}\n{row}\n")), "{}", String::from_utf8_lossy(&results));
        let file = saved(results);
        assert!(ResultsTable::is_results_file(file.path()), "{table}");
        assert_eq!(cells(&rows.mended(file.path()).unwrap()), cells(&rows));
    }
}

#[test]
fn only_numbers_get_decimal_commas() {
    let (_, results) = sweep("a;0.5\n0,5;1", r#"{"python": "3.10", "0.95": 3.10}"#);
    let expected =
        "id;a;0.5;state;exit_status;seconds;worker;cause;python;0.95\n1;0,5;1;failed;1;1,500;pc;;3.10;3,10\n";
    assert_eq!(String::from_utf8(results).unwrap(), expected);
}

#[test]
fn a_long_table_has_one_header_and_every_row() {
    let (_, results) = sweep(format!("\u{feff}a;b\n{}", "é;1\n".repeat(9000)), "{}");
    let rows: String = (1..=9000).map(|id| format!("{id};é;1;failed;1;1,500;pc;\n")).collect();
    assert!(results == format!("\u{feff}id;a;b;state;exit_status;seconds;worker;cause\n{rows}").as_bytes());
}

#[test]
fn no_formula_hides_behind_a_comma_among_semicolons() {
    let (_, results) = sweep("a;b\nx,=1;-1,+A1", r#"{"list": [1, -2.5, -3], "sum": "1,-2+A1"}"#);
    assert!(
        String::from_utf8(results).unwrap().ends_with("1;x,'=1;'-1,'+A1;failed;1;1,500;pc;;[1,-2.5,-3];1,'-2+A1\n")
    );
}

#[test]
fn changed_results_mend_the_rows_that_their_ids_name() {
    let (rows, _) = sweep("id;x\n-a;0,5\nb;1,234\nc;3", "{}");
    let header = "id;id_2;x;state;exit_status;seconds;worker;cause";
    let mend = |body: &str| rows.mended(saved(format!("{header}\r\n{body}")).path());
    let mended = mend("3;d;2,5;failed;1;1,234;pc;\r\n1;'-a;0,5;failed;1;1,5;pc;\r\n").unwrap();
    assert_eq!(cells(&mended), ["-a|0.5", "b|1.234", "d|2.5"]);
    for (body, cause) in [
        ("4;d;1;failed", "line 2: the id"),
        ("1;d;1;failed\n1;e;1;failed", "line 3: the id"),
        ("1;d;e;1;failed", "shifted"),
        ("1;d;1,234;failed", "1234 or 1.234"),
    ] {
        assert!(mend(body).unwrap_err().to_string().contains(cause), "{body}");
    }
}
