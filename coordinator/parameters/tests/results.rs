//! What `results.csv` holds.

use gleaner_parameters::{ResultRow, ResultsTable};

/// The table for one task per output, and whether each output held an answer.
fn results(column: &str, value: &str, outputs: &[&str]) -> (String, Vec<bool>) {
    let mut table = ResultsTable::new(&[column.to_owned()], &std::env::temp_dir()).unwrap();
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
