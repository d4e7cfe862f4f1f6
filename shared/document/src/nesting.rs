//! The parser limits brackets and dotted keys apart. Their product would overflow a thread's stack.

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

const DEPTH_MAX: usize = 160;

/// The error has the offset of the first bracket that opens too deep a value.
pub fn check_nesting(text: &str) -> Result<(), (usize, String)> {
    let (mut depths, mut dots) = (Vec::new(), 0);
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => dots += 1,
            TokenKind::Comma => dots = 0,
            TokenKind::Newline if depths.is_empty() => dots = 0,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depths.push(depths.last().unwrap_or(&0) + std::mem::take(&mut dots) + 1);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => _ = depths.pop(),
            _ => {}
        }
        if depths.last() > Some(&DEPTH_MAX) {
            return Err((token.span().start(), format!("it is nested more than {DEPTH_MAX} deep")));
        }
    }
    Ok(())
}
