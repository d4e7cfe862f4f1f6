//! The one HTML page, which only starts the modules.

use crate::assets::{LIBRARIES, OWN_PREFIX, modules_from, style_sheet, text_of};
use data_encoding::BASE64;
use ring::digest::{SHA256, digest};
use serde::Serialize;
use std::collections::BTreeMap;

/// Every report starts so, which tells it from any file of the user's.
pub const REPORT_MARK: &str = "<!-- A report by Gleaner, which a later one may replace. -->";
const REPORT_MODULE: &str = "gleaner/report.js";
const FORBIDDEN: &str = "default-src 'none'; base-uri 'none'; form-action 'none'";

pub struct Page {
    pub html: String,
    /// For the header `Content-Security-Policy`.
    pub policy: String,
}

impl Page {
    pub fn served() -> Self {
        let places = LIBRARIES.into_iter().chain([(OWN_PREFIX, "")]);
        let imports = import_map(places.map(|(name, path)| (name.into(), format!("/assets/{path}"))));
        let head = format!(
            r#"<link rel="icon" href="/assets/logo.svg"><link rel="stylesheet" href="/assets/style.css">
<script type="importmap">{imports}</script>
<script type="module" src="/assets/app.js"></script>"#
        );
        let policy = format!(
            "{FORBIDDEN}; script-src 'self' {}; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
             frame-ancestors 'none'",
            permit(&imports)
        );
        Self { html: document("Gleaner", &head), policy }
    }
}

/// A job's page as one file. `answers` maps each path of the API that the page asks for to its answer.
pub fn self_contained(title: &str, answers: &impl Serialize) -> String {
    let modules = modules_from(REPORT_MODULE).into_iter();
    let imports = import_map(modules.map(|(name, source)| (name, data_url("text/javascript", &source))));
    let (start, style) = (format!("import \"{REPORT_MODULE}\";"), style_sheet());
    let [may_map, may_start, may_style] = [&imports, &start, &style].map(|inline| permit(inline));
    // JSON has `<` only inside strings, where this spelling means the same and cannot end the element.
    let answers = serde_json::to_string(answers).expect("plain data always encodes").replace('<', "\\u003c");
    let (icon, licences) = (data_url("image/svg+xml", &text_of("logo.svg")), text_of("vendor/licences.txt"));
    let head = format!(
        r#"<meta http-equiv="Content-Security-Policy" content="{FORBIDDEN}; script-src data: {may_map} {may_start}; style-src {may_style}; img-src data:">
<link rel="icon" href="{icon}"><style>{style}</style>
<script type="application/json" id="answers">{answers}</script>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
<script type="text/plain" id="licences">{licences}</script>"#
    );
    format!("{REPORT_MARK}\n{}", document(&title.replace('&', "&amp;").replace('<', "&lt;"), &head))
}

fn document(title: &str, head: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
{head}
</head>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
"#
    )
}

fn import_map(imports: impl Iterator<Item = (String, String)>) -> String {
    serde_json::json!({ "imports": BTreeMap::from_iter(imports) }).to_string()
}

fn data_url(media_type: &str, text: &str) -> String {
    format!("data:{media_type};charset=utf-8;base64,{}", BASE64.encode(text.as_bytes()))
}

/// What lets exactly this text run inline. A browser changes its line ends before it takes the hash.
fn permit(inline: &str) -> String {
    format!("'sha256-{}'", BASE64.encode(digest(&SHA256, inline.replace("\r\n", "\n").as_bytes()).as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_cannot_leave_its_element() {
        let hostile = "</title></script><!--<script>alert(1)</script>";
        let (plain, html) = (self_contained("", &""), self_contained(hostile, &hostile));
        assert_eq!(html.matches('<').count(), plain.matches('<').count());
    }

    #[test]
    fn a_report_has_the_job_page_and_no_other() {
        let names: Vec<String> = modules_from(REPORT_MODULE).into_iter().map(|(name, _)| name).collect();
        assert!(["gleaner/job/page.js", "preact/hooks"].iter().all(|name| names.contains(&name.to_string())));
        assert!(!names.iter().any(|name| name.starts_with("gleaner/editor/") || name == "uplot"));
    }
}
