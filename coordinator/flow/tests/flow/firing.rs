//! Which tokens a transition gets, and when.

use gleaner_flow::{BlockName, Run};

use crate::support::{Rig, assert_mentions, compile, compile_all, input_file};

const _: fn(Run) -> Box<dyn Send> = |run| Box::new(run);

#[test]
fn tokens_are_taken_oldest_first() {
    let mut rig = Rig::new(
        "places = { n = { type = 'int', tokens = [1, 2, 3, 4, 5] }, pairs = 'list<float>' }
        transitions.pair = { take = { a = 'n', b = 'n' }, give.pairs = '[a, b]' }",
    );
    rig.settle().unwrap();
    assert_eq!((rig.shown("pairs"), rig.shown("n")), ("[[1.0, 2.0], [3.0, 4.0]]".into(), "[5]".into()));
    assert!(rig.run.is_done() && rig.run.firings() == 2);
}

#[test]
fn a_weight_may_depend_on_data_and_be_zero() {
    let mut rig = Rig::new(
        "places.want = { type = 'int', tokens = [2, 0, 9] }
        places.n = { type = 'int', tokens = [1, 2, 3] }
        places.got = 'list'
        transitions.gather = { take = { want = 'want', n.weight = 'want' }, give.got = 'n' }",
    );
    rig.settle().unwrap();
    assert_eq!((rig.shown("got"), rig.shown("want")), ("[[1, 2], []]".into(), "[9]".into()));
}

#[test]
fn a_firing_that_takes_nothing_is_an_error() {
    let mut rig = Rig::new("parameters.k = 0\nplaces.a = 'int'\ntransitions.t.take.a.weight = 'k'");
    assert_mentions(rig.settle().unwrap_err(), &["net.toml:3:", "every weight is 0"]);
}

#[test]
fn a_false_conjunct_outweighs_an_error_in_another() {
    let mut rig = Rig::new(
        "places = { a = { type = 'map', tokens = [{}] }, b = { type = 'int', tokens = [0] } }
        transitions.t = { take = ['a', 'b'], guard = 'a.missing > 0 && b > 0' }",
    );
    rig.settle().unwrap();
    assert_eq!(rig.run.firings(), 0);
}

#[test]
fn readers_share_a_token_and_exclude_a_writer() {
    let mut rig = Rig::new(
        "places = { n = { type = 'int', tokens = [1, 2] }, version = { type = 'int', tokens = [7] }, edit = 'token' }
        transitions.write = { take = ['version', 'edit'], run = 'write {version}', give.version = 'version + 1' }
        transitions.read = { take = 'n', read = 'version', run = 'read {n} {version}', give = 'edit' }",
    );
    let (readers, lines) = rig.launch_lines();
    assert_eq!(lines, ["read 1 7", "read 2 7"]);
    rig.finish(readers[0], "").unwrap();
    rig.restart();
    assert!(rig.launch_all().is_empty());
    rig.finish(readers[1], "").unwrap();
    assert_eq!(rig.launch_lines().1, ["write 7"]);
}

#[test]
fn a_failed_task_gives_its_tokens_back_as_they_were() {
    let mut rig = Rig::new(
        "places = { n = { type = 'int', tokens = [1, 2] }, lock = { tokens = 1 }, out = 'int' }
        transitions.t = { take = ['n', 'lock'], run = 'a {n}', give = { lock = 1, out = 'json' } }",
    );
    let (tasks, _) = rig.launch_lines();
    assert_eq!(rig.run.describe(tasks[0]), "`t` (net.toml:2:21), with n = 1");
    rig.run.abort(tasks[0]);
    let (tasks, lines) = rig.launch_lines();
    assert_eq!(lines, ["a 1"]);
    assert_mentions(rig.finish(tasks[0], "oops").unwrap_err(), &["net.toml:2:", "not JSON", "\"oops\"", "n = 1"]);
    assert_eq!([rig.shown("n"), rig.shown("lock"), rig.shown("out")], ["[1, 2]", "[null]", "[]"]);
}

#[test]
fn an_error_met_while_launching_is_reported_by_advance() {
    let mut rig =
        Rig::new("places.n = { type = 'int', tokens = [1, 0] }\ntransitions.t = { take = 'n', run = 'a {1 / n}' }");
    rig.settle().unwrap();
    rig.launch(0).unwrap();
    assert_mentions(rig.settle().unwrap_err(), &["division by zero", "n = 0"]);
}

#[test]
fn an_endless_loop_does_not_keep_a_lock_to_itself() {
    let mut rig = Rig::new(
        "places = { lock = { tokens = 1 }, held = 'token', wish = { tokens = 5 } }
        transitions.grab = { take = 'lock', give = 'held' }
        transitions.free = { take = 'held', give = 'lock' }
        transitions.other = { take = ['lock', 'wish'], give = 'lock' }",
    );
    rig.run.advance(200).unwrap();
    assert_eq!(rig.shown("wish"), "[]");
}

#[test]
fn a_block_is_released_with_the_last_token_that_names_it() {
    let net = compile(
        "places = { f = { type = 'file', input = true }, copy = 'list', n = 'int' }
        transitions.copy = { take = 'f', give_each.copy = '[[f], [f]]' }
        transitions.count = { take = 'copy', run = 'wc {copy}', give.n = 'int(text)' }",
    );
    let mut rig = Rig::with(net, [("f", input_file("f", 0))]);
    let (tasks, _) = rig.launch_lines();
    rig.finish(tasks[0], "1\n").unwrap();
    assert_eq!(rig.run.take_released(), [BlockName::Output(tasks[0])]);
    rig.restart();
    rig.finish(tasks[1], "1\n").unwrap();
    assert_eq!(rig.run.take_released(), [BlockName::JobInput(0), BlockName::Output(tasks[1])]);
}

const SQUARES: &str = "parameters.scale = 1
    places = { n = { type = 'int', input = true }, square = { type = 'int', output = true } }
    transitions.square = { take = 'n', run = 'echo {scale * n * n}', give.square = 'int(text)' }";

fn call_squares(calls: i64, give: &str) -> Rig {
    let net = format!(
        "places = {{ k = {{ type = 'int', input = true }}, out = 'any' }}
        [transitions]
        call = {{ take = 'k', net = 's.toml', with.scale = 'k', with_each.n = '[1, 2]', give.out = '{give}' }}"
    );
    Rig::with(compile_all(&[("net.toml", &net), ("s.toml", SQUARES)]).unwrap(), (0..calls).map(|k| ("k", k.into())))
}

#[test]
fn sub_nets_keep_their_tokens_apart_and_wait_for_room() {
    let mut rig = call_squares(1500, "sum(results.square)");
    assert_eq!(rig.net.actions[0].name, "call/square");
    for expected in [2 * 1024, 2 * 476] {
        let (tasks, lines) = rig.launch_lines();
        assert_eq!(tasks.len(), expected);
        rig.restart();
        tasks.iter().zip(lines).rev().for_each(|(task, line)| rig.finish(*task, &line["echo ".len()..]).unwrap());
    }
    rig.settle().unwrap();
    let mut sums: Vec<_> = rig.tokens("out").iter().filter_map(|sum| sum.as_int()).collect();
    sums.sort_unstable();
    assert!(rig.run.is_done() && sums.into_iter().eq((0..1500).map(|k| 5 * k)));
}

#[test]
fn result_needs_exactly_one_token() {
    let mut rig = call_squares(1, "result.square");
    rig.launch_lines().0.into_iter().for_each(|task| rig.finish(task, "1").unwrap());
    assert_mentions(rig.settle().unwrap_err(), &["net.toml:3:", "2 tokens in `square`", "results.square"]);
}
