//! The files of `assets/`, which are part of the program.

use rust_embed::Embed;

/// Joins all the others, so that a new one needs no link.
const STYLE_SHEET: &str = "style.css";
/// What the name of each of the dashboard's own modules starts with.
pub(crate) const OWN_PREFIX: &str = "gleaner/";
pub(crate) const LIBRARIES: [(&str, &str); 5] = [
    ("dagre", "vendor/dagre.js"),
    ("htm", "vendor/htm.js"),
    ("preact", "vendor/preact.js"),
    ("preact/hooks", "vendor/hooks.js"),
    ("uplot", "vendor/uplot.js"),
];

#[derive(Embed)]
#[folder = "assets"]
struct Files;

pub struct Asset {
    pub text: String,
    pub media_type: &'static str,
}

impl Asset {
    pub fn get(path: &str) -> Option<Self> {
        let media_type = match path.rsplit_once('.')?.1 {
            "js" => "text/javascript; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "svg" => "image/svg+xml",
            _ => "text/plain; charset=utf-8",
        };
        let text = match path {
            STYLE_SHEET => style_sheet(),
            _ => text_of(&Files::iter().find(|known| known == path)?),
        };
        Some(Self { text, media_type })
    }
}

/// The general rules come first, so that a page's own win.
pub(crate) fn style_sheet() -> String {
    let mut paths: Vec<_> = Files::iter().filter(|path| path.ends_with(".css")).collect();
    paths.sort_by_key(|path| (!path.starts_with("vendor/"), !path.starts_with("styles/"), path.clone()));
    paths.iter().map(|path| text_of(path)).collect()
}

/// The name and source of the module, and of all that it imports.
pub(crate) fn modules_from(entry: &str) -> Vec<(String, String)> {
    let own = Files::iter().map(|path| (format!("{OWN_PREFIX}{path}"), path.into_owned()));
    let mut unused: Vec<_> = own.chain(LIBRARIES.map(|(name, path)| (name.into(), path.into()))).collect();
    let (mut modules, mut importers) = (Vec::new(), vec![format!("\"{entry}\"")]);
    while let Some(importer) = importers.pop() {
        for (name, path) in unused.extract_if(.., |(name, _)| importer.contains(&format!("\"{name}\""))) {
            importers.push(text_of(&path));
            modules.push((name, text_of(&path)));
        }
    }
    modules
}

pub(crate) fn text_of(path: &str) -> String {
    String::from_utf8_lossy(&Files::get(path).expect("only a listed file is read").data).into_owned()
}
