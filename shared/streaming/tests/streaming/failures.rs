//! Programs that fail or misbehave.

use crate::rig::run;
use gleaner_streaming::ProgramFailed;

fn error(arguments: &[&str], input: &str) -> String {
    format!("{:#}", run(arguments, &[input]).unwrap_err())
}

#[test]
fn a_failure_names_the_role_the_command_and_the_last_status() {
    for role in ["mapper", "combiner", "reducer"] {
        let error = run(&[&format!("-{role}"), "sh -c 'echo reporter:status:busy >&2; exit 3'"], &["a"]).unwrap_err();
        let ProgramFailed { cause, status } = error.downcast().unwrap();
        assert!(cause.starts_with(&format!("the {role} `sh -c echo")) && cause.contains("reported: busy"), "{cause}");
        assert_eq!(status, Some(3));
    }
}

#[test]
fn an_exit_status_can_be_ignored_but_a_signal_cannot() {
    let lenient = "-Dstream.non.zero.exit.is.failure=False";
    assert_eq!(run(&[lenient, "-mapper", "grep a"], &["a", "b"]).unwrap().texts(), ["a\t\n"]);
    assert!(run(&[lenient, "-mapper", "sh -c 'kill -9 $$'"], &["a"]).unwrap_err().is::<ProgramFailed>());
}

#[test]
fn a_program_need_not_read_its_input() {
    assert_eq!(
        run(&["-mapper", "echo a", "-reducer", "echo b"], &["line\n".repeat(100_000)]).unwrap().texts(),
        ["b\t\n"]
    );
}

#[test]
fn an_enormous_line_is_an_error_except_in_the_log() {
    let error_of_output = error(&["-mapper", "head -c 10000000 /dev/zero"], "");
    assert!(error_of_output.contains("the mapper `head") && error_of_output.contains("a line is longer than"));
    assert!(error(&[], &"x".repeat(100_000)).contains("cannot map in/0: a line is longer than"));
    run(&["-mapper", "sh -c 'head -c 10000000 /dev/zero >&2'"], &[""]).unwrap();
}

#[test]
fn counters_are_limited_in_number() {
    let mapper = "sh -c 'seq -f reporter:counter:g,%g,1 2000 >&2'";
    assert!(error(&["-mapper", mapper], "").contains("more than 1000 counters"));
}

#[test]
fn aggregate_names_what_it_cannot_read() {
    assert!(error(&["-reducer", "aggregate"], "word\t1").contains("found \"word\""));
    assert!(error(&["-reducer", "aggregate"], "LongValueSum:a\t1.5").contains("a whole number for \"a\""));
}
