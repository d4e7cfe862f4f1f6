//! Reading PNML.

use crate::nets::{check, from_files, reach};
use gleaner_core::BadInput;
use gleaner_petri::Net;

/// Two tokens of `café` become one of `b`, twice.
const STANDARD: &str = r#"<place id="a"><name><text>café</text></name><initialMarking><text> 4 </text></initialMarking></place>
<place id="b"/><transition id="t"/>
<arc id="1" source="a" target="t"><inscription><text>2</text></inscription></arc><arc id="2" source="t" target="b"/>"#;

fn document(objects: &str) -> String {
    let namespace = "http://www.pnml.org/version-2009/grammar";
    format!("<pnml xmlns='{namespace}/pnml'><net id='n' type='{namespace}/ptnet'><page>\n{objects}</page></net></pnml>")
}

fn read(bytes: impl AsRef<[u8]>) -> Net {
    from_files(&[("no-ending", bytes.as_ref())]).unwrap().0
}

fn assert_is_standard(bytes: impl AsRef<[u8]>) {
    let report = check(&read(bytes));
    assert_eq!((report.states, report.bounds["café"], report.bounds["b"]), (Some(3), Some(4), Some(2)));
}

fn assert_refused(bytes: impl AsRef<[u8]>, line: usize, words: &str) {
    let error = from_files(&[("net.pnml", bytes.as_ref())]).unwrap_err();
    let message = error.to_string();
    assert!(error.is::<BadInput>() && message.contains(&format!("net.pnml, line {line}: ")), "{message}");
    assert!(message.contains(words), "{message}");
}

#[test]
fn any_encoding_is_read() {
    let text = document(STANDARD);
    assert_is_standard(format!("\n <?xml version='1.0' encoding='UTF-16'?><!DOCTYPE pnml>{text}"));
    for text in [text.clone(), format!("\u{feff}{text}").replace('\n', "\r\n")] {
        assert_is_standard(&text);
        assert_is_standard(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_is_standard(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    }
    let latin = |text: &str| text.chars().map(|character| character as u8).collect::<Vec<_>>();
    assert_is_standard(latin(&format!(r#"<?xml version="1.0" encoding="ISO-8859-1"?>{text}"#)));
    assert_refused(latin(&text), 2, "save it as UTF-8");
}

#[test]
fn pipes_dialect_is_read() {
    assert_is_standard(
        r#"<pnml><net id="Net-One" type="P/T net"><token id="Default" enabled="true"/>
        <place id="P0"><name><value>café</value><graphics/></name>
          <initialMarking><value>Default,4,Red,0</value></initialMarking><capacity><value>0</value></capacity></place>
        <place id="b"><initialMarking><value/></initialMarking></place>
        <transition id="T0"><timed><value>false</value></timed><priority><value>1</value></priority></transition>
        <arc source="P0" target="T0"><inscription><value>Default,2</value></inscription><type value="normal"/></arc>
        <arc source="T0" target="b"><inscription><graphics/></inscription></arc></net></pnml>"#,
    );
}

#[test]
fn pages_references_and_prefixes_are_followed() {
    let text = STANDARD.replace(r#"source="t""#, r#"source="far""#).replace(r#"target="b""#, r#"target="b1""#);
    let pages = r#"<page><referencePlace id="b1" ref="b2"/><page><referencePlace id="b2" ref="b"/>
        <referenceTransition id="far" ref="t"/></page></page><toolspecific><place id="a"/></toolspecific>"#;
    let text = document(&(text + pages));
    assert_is_standard(&text);
    assert_is_standard(text.replace('<', "<x:").replace("<x:/", "</x:").replace("xmlns", "xmlns:x"));
    assert_is_standard(document(&format!("{}{STANDARD}{}", "<page>".repeat(50_000), "</page>".repeat(50_000))));
}

#[test]
fn read_and_inhibitor_arcs_hold_a_transition_back() {
    let states = |arc: &str| check(&read(document(&format!("{STANDARD}<arc source='b' target='t'{arc}")))).states;
    assert_eq!(states("><type value='test'/></arc>"), Some(1));
    assert_eq!(states("><type value='inhibitor'/></arc>"), Some(2));
    assert_eq!(states(" type='inhibitor' weight='2'/>"), Some(3));
}

#[test]
fn places_that_share_a_name_are_told_apart() {
    let net = read(document(&format!("{STANDARD}<place id='c'><name><text>café</text></name></place>")));
    assert_eq!(net.places.iter().map(|place| &place.name).collect::<Vec<_>>(), ["café (a)", "b", "café (c)"]);
    assert_eq!(reach(&net, "a=2").reachable, Some(Some(true)));
}

#[test]
fn flaws_and_extensions_are_refused_with_their_line() {
    for (extra, words) in [
        ("<arc source='a' target='tt'/>", "did you mean `t`?"),
        ("<arc source='a' target='b'/>", "joins two places"),
        ("<arc source='a'/>", "has no `target`"),
        ("<arc source='a' target='t' inscription='0'/>", "weight 0"),
        ("<arc source='a' target='t'><arctype><text>reset</text></arctype></arc>", "reset arcs"),
        ("<arc source='t' target='a' type='inhibitor'/>", "from its place"),
        ("<transportArc source='a' target='b'/>", "<transportArc>"),
        ("<transition id='a'/>", "used twice"),
        ("<transition id='u'><priority><value>2</value></priority></transition>", "priorities"),
        ("<transition id='u'><delay/></transition>", "time intervals"),
        ("<place id='c' initialMarking='-1'/>", "not a whole number"),
        ("<place id='c' initialMarking='1,000'/>", "not a whole number"),
        ("<place id='c' initialMarking='Default,1,Red,2'/>", "several colours"),
        ("<place id='c'><hlinitialMarking/></place>", "coloured net"),
        ("<place id='c'><capacity><value>2</value></capacity></place>", "capacity"),
        ("<referencePlace id='x' ref='y'/><referencePlace id='y' ref='x'/>", "circle"),
        ("<referencePlace id='x' ref='t'/>", "other kind"),
        ("<page><net/></page>", "subprocess"),
        ("<place id='c'></plaice>", "not well-formed"),
    ] {
        assert_refused(document(&format!("{STANDARD}\n{extra}")), 5, words);
    }
    assert_refused(document("").replace("ptnet", "symmetricnet"), 1, "symmetricnet");
    assert_refused("<pnml><net/>\n<net/></pnml>", 2, "second <net>");
    assert_refused("<pnml>\n<net>", 2, "ends too soon");
    assert_refused("<html/>", 1, "not PNML");
    assert_refused("", 1, "XML");
}
