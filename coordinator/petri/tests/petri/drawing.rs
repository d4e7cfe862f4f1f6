//! DOT and SVG.

use crate::nets::{self, net};
use gleaner_petri::{Net, to_dot, to_svg};
use roxmltree::Document;

fn count(svg: &Document, tag: &str) -> usize {
    svg.descendants().filter(|it| it.has_tag_name(tag) && !it.ancestors().any(|it| it.has_tag_name("defs"))).count()
}

#[test]
fn every_node_and_arc_is_drawn() {
    let random = (0..200).map(|seed| nets::random(&mut fastrand::Rng::with_seed(seed)));
    for net in random.chain([Net::default(), net("alone=1", ["idle:"]), nets::kanban(5), nets::philosophers(8)]) {
        let (text, arcs) = (to_svg(&net).unwrap(), net.transitions.iter().map(|it| it.arcs.len()).sum());
        let svg = Document::parse(&text).unwrap();
        assert_eq!((count(&svg, "circle"), count(&svg, "rect") - 1), (net.places.len(), net.transitions.len()));
        assert_eq!((count(&svg, "path"), to_dot(&net).matches(" -> ").count()), (arcs, arcs));
        assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}

#[test]
fn names_stay_text() {
    let name = r#"<b>"x" &lt; \N ]]> 日本\"#;
    let mut net = net("a=1", ["t: a -> b"]);
    (net.name, net.places[0].name, net.transitions[0].guard) = (name.into(), name.into(), Some("\u{1b}".into()));
    let text = to_svg(&net).unwrap();
    assert!(Document::parse(&text).unwrap().descendants().any(|it| it.has_tag_name("text") && it.text() == Some(name)));
    assert!(to_dot(&net).contains(r#"label="<b>\"x\" &amp;lt; \\N ]]> 日本\\\n●""#));
}

#[test]
fn a_net_too_large_to_lay_out_is_refused() {
    let error = to_svg(&nets::philosophers(1000)).unwrap_err();
    assert!(error.to_string().contains("write DOT"));
}
