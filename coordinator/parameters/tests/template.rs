//! Which braces are placeholders.

use gleaner_parameters::{Template, shell_line};

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// Expands words separated by `~`, for task 7 of a table with two columns.
fn expand(command: &str) -> Result<String, String> {
    let words: Vec<_> = command.split('~').collect();
    let template = Template::parse(&strings(&words), &strings(&["rate", "file name"])).map_err(|it| it.to_string())?;
    Ok(template.expand(7, &strings(&["0.5", "{rate}"])).join("~"))
}

#[test]
fn values_are_filled_in_once() {
    assert_eq!(expand(r#"fit~{id}-{file name}~{"r":{rate}}~"#).unwrap(), r#"fit~7-{rate}~{"r":0.5}~"#);
    assert_eq!(expand(r#"sh~-c~echo "$1"~sh~{rate}"#).unwrap(), r#"sh~-c~echo "$1"~sh~0.5"#);
    assert_eq!(expand("bash~job.sh~-c~{rate}").unwrap(), "bash~job.sh~-c~0.5");
    assert_eq!(expand("pwsh~-File~job.ps1~-c~{rate}").unwrap(), "pwsh~-File~job.ps1~-c~0.5");
}

#[test]
fn a_lone_column_needs_no_name_and_outranks_the_id() {
    let template = Template::parse(&strings(&["./{}", "{id}"]), &strings(&["id"])).unwrap();
    assert_eq!(template.expand(7, &strings(&["x"])), ["./x", "x"]);
    assert!(template.uses_row() && template.program().is_none());
    let template = Template::parse(&strings(&["echo", "{id}"]), &[]).unwrap();
    assert!(!template.uses_row() && template.program() == Some("echo"));
}

#[test]
fn other_braces_pass_through() {
    for command in [
        "awk~-F~,~{print}",
        "env~jq~-r~{name}",
        "jq~{date}",
        "awk~NR>1{print $1}",
        r#"fit~{"rate":{"a":1}}~${HOME}~${RATE}~a{2,3}~%{http_code}~{{.Id}}~}{"#,
        "sh~-c~echo ${rate} | awk '{print}'",
    ] {
        assert_eq!(expand(command).unwrap(), command);
    }
}

#[test]
fn doubled_braces_lose_one_pair() {
    assert_eq!(expand("fit~{{}}~{{rate}}~{{beta}}~{{{id}}}").unwrap(), "fit~{}~{rate}~{beta}~{{id}}");
    assert_eq!(expand("sh~-c~find . -exec ls {{}} +").unwrap(), "sh~-c~find . -exec ls {} +");
}

#[test]
fn mistakes_are_refused_with_a_remedy() {
    for (command, remedy) in [
        ("fit~{}", "use {rate}, {file name}"),
        ("fit~{beta}", "use {rate}, {file name}"),
        ("fit~--rate={beta}", "{{beta}}"),
        ("fit~out/{beta}.txt", "unknown"),
        ("awk~{print}~{beta}", "unknown"),
        ("fit~the {Rate}", "did you mean {rate}"),
        ("awk~-v~r={raet}~{print}", "did you mean {rate}"),
        ("fit~{file_name}", "did you mean {file name}"),
        ("fit~{ID}", "did you mean {id}"),
        ("sh~-c~echo {rate}", r#"sh -c 'echo "$1"' sh {rate}"#),
        ("env~A=1~/bin/bash~-o~pipefail~-lc~--~echo {id}", "script"),
        ("CMD.EXE~/d~/C~echo~{rate}", "script"),
        ("powershell~echo~{rate}", "-File"),
        ("pwsh~-NoProfile~-c~echo {rate}", "-File"),
    ] {
        let error = expand(command).unwrap_err();
        assert!(error.contains(remedy), "{command}: {error}");
    }
}

#[test]
fn a_shown_command_is_quoted_only_where_needed() {
    let words = strings(&["a=b", "--c=d", "", "it's", "$x *"]);
    assert_eq!(shell_line(&words), r"'a=b' --c=d '' 'it'\''s' '$x *'");
}
