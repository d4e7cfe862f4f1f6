//! Commands, their files and their results.

use gleaner_flow::{BlockName, Launch, Results};
use std::time::Duration;

use crate::support::{Rig, arguments, compile, file, input_file};

fn rig(action: &str) -> Rig {
    let mut net = compile(&format!(
        "parameters = {{ x = {{ alpha = 0.5, tags = ['a b', 'c'] }}, n = 2 }}
        places = {{ f = {{ type = 'file', input = true }}, more = {{ type = 'file', input = true }}, out = 'any' }}
        [transitions.t]
        take = {{ f = 'f', more.weight = 4 }}
        {action}"
    ));
    std::sync::Arc::get_mut(&mut net).unwrap().reserve_path("fit.py");
    let more =
        ["A.csv", "-rf", "fit.py", "a.csv/x"].into_iter().zip(1..).map(|(name, at)| ("more", input_file(name, at)));
    Rig::with(net, more.chain([("f", input_file("a.csv", 0))]))
}

#[test]
fn placeholders_are_filled_in_and_other_braces_pass() {
    let cases = [
        ("fit --alpha={x.alpha} {n + 1} '{x['tags'][0]} !' {x.tags}", "fit~--alpha=0.5~3~a b !~a b~c"),
        ("a {x} {{n}} {} {1,2} ${HOME}", r#"a~{"alpha":0.5,"tags":["a b","c"]}~{n}~{}~{1,2}~${HOME}"#),
        (r#"awk '{print $1}' '{"k": {n}}'"#, r#"awk~{print $1}~{"k": 2}"#),
        (r#"sh -c 'cat "$1" | wc > ${n}' sh {f}"#, r#"sh~-c~cat "$1" | wc > ${n}~sh~a.csv"#),
        ("{f} {more} {f}", "./a.csv~1/A.csv~2/-rf~3/fit.py~4/a.csv/x~a.csv"),
    ];
    for (command, expected) in cases {
        let launches = rig(&format!("run = '''{command} '''")).launch_all();
        assert_eq!(arguments(&launches[0].1).join("~"), expected);
    }
}

#[test]
fn a_launch_has_its_environment_input_and_mounts() {
    let mut rig = rig("run = ['python', 'fit.py', '{f.name}']
        env.RATE = 'r{x.alpha}'
        input = 'more[0]'
        ok = [0, 1]
        needs = { cores = 2, memory = '4G', timeout = '10m' }");
    let Launch::Program { environment, stdin, mounts, .. } = rig.launch_all().remove(0).1 else { panic!() };
    assert_eq!(environment, [("RATE".into(), "r0.5".into())]);
    assert_eq!(stdin, Some(input_file("A.csv", 1)));
    assert_eq!(mounts, [("a.csv".into(), file("a.csv", BlockName::JobInput(0)).into())]);
    let action = &rig.net.actions[0];
    assert_eq!((action.program.as_deref(), &action.ok[..], action.reads_text), (Some("python"), &[0, 1][..], false));
    assert_eq!(action.literal_words, ["python", "fit.py"]);
    assert_eq!((action.needs.memory_bytes, action.needs.timeout), (Some(4 << 30), Some(Duration::from_secs(600))));
}

#[test]
fn needs_are_read_as_the_command_line_reads_them() {
    for timeout in ["90", "'90'", "'1m 30s'"] {
        let rig = rig(&format!("run = 'a'\nneeds = {{ labels = ['MATLAB', ' os=Linux'], timeout = {timeout} }}"));
        let needs = &rig.net.actions[0].needs;
        assert_eq!(Vec::from_iter(&needs.labels), ["matlab", "os=linux"]);
        assert_eq!(needs.timeout, Some(Duration::from_secs(90)), "{timeout}");
    }
}

#[test]
fn gives_see_what_the_program_made() {
    let mut rig = rig("run = 'a'\ngive.out = \"[stdout, text, lines, files['b.txt'], status == 0 ? json : status]\"");
    assert!(rig.net.actions[0].reads_text);
    let task = rig.launch_all()[0].0;
    let [stdout, written] = ["stdout", "b.txt"].map(|name| file(name, BlockName::Output(task)));
    let results = Results::Program { stdout, text: Some(b"a\r\nb\n".into()), files: vec![written], status: 1 };
    rig.run.complete(task, results).unwrap();
    assert_eq!(rig.shown("out"), r#"[[<file stdout>, "a\r\nb", ["a", "b"], <file b.txt>, 1]]"#);
}
