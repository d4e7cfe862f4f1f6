use super::*;

const OUTER: &str = r#"
[places]
size = { type = "int", tokens = [2, 3] }
done = { type = "int", output = true }

[transitions.each]
take = "size"
net = "inner.toml"
with.size = "size"
give.done = "size"
"#;

const INNER: &str = r#"
[places]
size = { type = "int", input = true }
item = "int"

[transitions.spread]
take = "size"
give_each.item = "range(size * 10)"

[transitions.work]
take = "item"
run = "echo {item}"
"#;

fn json_of(view: &impl Serialize) -> Value {
    serde_json::to_value(view).unwrap()
}

#[test]
fn a_picture_joins_the_arcs_of_one_kind() {
    let text = r#"
        [places]
        pool = { tokens = 3 }
        limit = { type = "int", input = true, tokens = [2] }
        out = { type = "int", output = true }
        [transitions.pair]
        take = { one = "pool", other = "pool" }
        read = "limit"
        guard = "limit > 0"
        give_each.out = "range(limit)"
    "#;
    let net = Net::compile(&Sources::from_texts(&[("net.toml", text)]).unwrap()).unwrap();
    let picture = json_of(&NetPicture::of(&net.graphs[0]));
    let arc = |place, kind, weight| json!({ "place": place, "transition": "pair", "kind": kind, "weight": weight });
    assert_eq!(
        picture["arcs"],
        json!([arc("pool", "take", Some(2)), arc("limit", "read", Some(1)), arc("out", "give", None)])
    );
    let limit = json!({ "name": "limit", "type": "int", "is_input": true, "is_output": false, "tokens": 1 });
    assert_eq!((&picture["places"][1], &picture["transitions"][0]["guard"]), (&limit, &json!("limit > 0")));
}

#[test]
fn a_sub_nets_instances_are_added_up() {
    let run = Run::net(&[("outer.toml", OUTER), ("inner.toml", INNER)], 2);
    let [outer, inner] = &run.graph().nets[..] else { panic!("there are two nets") };
    assert_eq!((outer.transitions[0].sub_net, outer.transitions[0].firings.started), (Some(1), 2));
    assert_eq!((&inner.path[..], inner.instances), (&["each".to_owned()][..], 2));
    let (spread, work, item) = (&inner.transitions[0], &inner.transitions[1], &inner.places[1]);
    assert_eq!((spread.firings.finished, work.firings.started, item.samples.len()), (2, 2, 5));
    assert_eq!(item.tokens + work.firings.planned + work.firings.created + work.firings.started, 50);
    assert_eq!(json_of(&work.tasks[0]), json!({ "number": 1, "state": "started" }));
}

#[test]
fn a_failed_task_is_listed_first_and_the_others_are_cancelled() {
    let mut run = Run::net(&[("outer.toml", OUTER), ("inner.toml", INNER)], 2);
    run.leases.rotate_left(1);
    let failed = run.fail();
    let work = &run.graph().nets[1].transitions[1];
    assert_eq!(json_of(&work.tasks[0]), json!({ "number": failed, "state": "failed" }));
    assert!((work.firings.failed, work.firings.started) == (1, 0) && work.firings.cancelled > 0);
}

#[test]
fn firings_without_tasks_are_counted_and_survive_a_restart() {
    let text = r#"
        [places]
        n = { type = "int", tokens = [0] }
        [transitions.step]
        take = "n"
        guard = "n < 7"
        give.n = "n + 1"
    "#;
    let mut run = Run::net(&[("count.toml", text)], 1);
    let before = json_of(&run.graph());
    assert_eq!(before["nets"][0]["places"], json!([{ "tokens": 1, "samples": ["7"] }]));
    assert_eq!(before["nets"][0]["transitions"][0]["firings"]["finished"], 7);
    let put = |change| if let Change::Put { key, value } = change { Some((key, value)) } else { None };
    let records: BTreeMap<_, _> = run.scheduler.take_changes().into_iter().filter_map(put).collect();
    run.scheduler = Scheduler::load(SETTINGS, Moment::default(), records).unwrap();
    assert_eq!(json_of(&run.graph()), before);
}

#[test]
fn a_net_past_the_limit_is_left_out() {
    let places: String = (0..=NET_NODES_MAX).map(|number| format!("p{number} = 'token'\n")).collect();
    let graph = Run::net(&[("wide.toml", &format!("[places]\n{places}[transitions.t]\ntake = 'p0'"))], 1).graph();
    assert_eq!((graph.nets.len(), graph.nets_left_out), (0, 1));
}
