//! What text brings along from a web page or a word processor, and is hard to see.

/// Continues the message of a fault at `offset`.
pub fn pasting_advice(text: &str, offset: usize) -> &'static str {
    let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].split(['\n', '#']).next().unwrap_or_default();
    if line.starts_with("```") {
        "; delete the lines that start with ```"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; this line has a no-break or other special space, so type its spaces again"
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        "; this line has curly quotes, and TOML needs straight ones"
    } else {
        ""
    }
}

#[test]
fn a_fault_names_what_was_pasted_on_its_own_line() {
    let fault = |text| crate::Document::parse("p.toml", text).err().unwrap().to_string();
    assert!(fault("```toml\na = 1\n```").contains("delete the lines"));
    assert!(fault("b = 1\na =\u{a0}\"2h\"").contains("no-break"));
    assert!(fault("a = “50%”").contains("curly"));
    assert!(!fault("b = '“'\na = 50% # “half”").contains("curly"));
}
