//! From Hadoop's spelling of the flags to Gleaner's.

use anyhow::Result;
use gleaner_core::bad_input;

enum Flag {
    Switch(Option<&'static str>),
    /// What its one value is appended to.
    Value(&'static str),
    /// Takes every word up to the next flag, and each may hold several paths between commas.
    Paths(&'static str),
    Variables,
    Unsupported(&'static str),
}

fn flag(name: &str) -> Option<Flag> {
    Some(match name {
        "input" => Flag::Paths("--input="),
        "file" | "files" | "cacheFile" => Flag::Paths("--file="),
        "archives" | "cacheArchive" => Flag::Paths("--archive="),
        "output" => Flag::Value("--output="),
        "mapper" => Flag::Value("--mapper="),
        "reducer" => Flag::Value("--reducer="),
        "combiner" => Flag::Value("--combiner="),
        "numReduceTasks" => Flag::Value("--reducers="),
        "partitioner" => Flag::Value("--partitioner="),
        "inputformat" => Flag::Value("--input-format="),
        "outputformat" => Flag::Value("--output-format="),
        "D" | "jobconf" => Flag::Value("--set="),
        "fs" | "dfs" => Flag::Value("--set=fs.defaultFS="),
        "jt" => Flag::Value("--set=yarn.resourcemanager.address="),
        "io" => Flag::Value("--set=stream.map.output="),
        "libjars" => Flag::Value("--set=tmpjars="),
        "mapdebug" => Flag::Value("--set=mapreduce.map.debug.script="),
        "reducedebug" => Flag::Value("--set=mapreduce.reduce.debug.script="),
        "cmdenv" => Flag::Variables,
        "lazyOutput" => Flag::Switch(Some("--lazy-output")),
        "background" => Flag::Switch(Some("--detach")),
        "help" | "info" => Flag::Switch(Some("--help")),
        "verbose" | "debug" => Flag::Switch(None),
        "conf" | "additionalconfspec" => Flag::Unsupported("give the file's settings with -D"),
        "inputreader" => Flag::Unsupported("a record is always a line"),
        "tokenCacheFile" => Flag::Unsupported("tasks are given no Hadoop credentials"),
        _ => return None,
    })
}

/// `arguments` are those after `gleaner mapreduce`. Any that are not Hadoop's stay as they are.
pub fn respell(arguments: &[String]) -> Result<Vec<String>> {
    let arguments = without_jar(arguments)?;
    let (mut respelled, mut words) = (Vec::new(), arguments.iter().map(String::as_str).peekable());
    while let Some(word) = words.next() {
        let Some((flag, attached)) = recognise(word)? else {
            respelled.push(word.to_owned());
            continue;
        };
        let mut value = || attached.or_else(|| words.next()).ok_or_else(|| bad_input!("{word} needs a value"));
        match flag {
            Flag::Switch(ours) => respelled.extend(ours.map(str::to_owned)),
            Flag::Value(ours) => respelled.push(format!("{ours}{}", value()?)),
            Flag::Variables => respelled.extend(variables(value()?).iter().map(|pair| format!("--env={pair}"))),
            Flag::Paths(ours) => {
                let first = value()?;
                let lists =
                    [first].into_iter().chain(std::iter::from_fn(|| words.next_if(|word| !word.starts_with('-'))));
                respelled.extend(lists.flat_map(split_at_commas).map(|path| format!("{ours}{path}")));
            }
            Flag::Unsupported(advice) => return Err(bad_input!("{word} is not supported: {advice}")),
        }
    }
    Ok(respelled)
}

fn without_jar(arguments: &[String]) -> Result<&[String]> {
    let (jar, rest) = match arguments {
        [first, jar, rest @ ..] if first == "jar" => (jar, rest),
        [jar, rest @ ..] if jar.ends_with(".jar") && !jar.starts_with('-') => (jar, rest),
        all => return Ok(all),
    };
    match rest.first().filter(|word| !word.starts_with('-')) {
        Some(class) => Err(bad_input!("{jar} would run {class} in Java, and only Streaming jobs are supported")),
        None => Ok(rest),
    }
}

/// The flag, and its value if that is in the same word.
fn recognise(word: &str) -> Result<Option<(Flag, Option<&str>)>> {
    let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    // Hadoop takes two dashes as well as one. Gleaner's own paths may hold commas.
    if let Some(name) = name.strip_prefix("--") {
        return Ok(flag(name).filter(|_| !matches!(name, "input" | "file")).map(|flag| (flag, attached)));
    }
    let Some(name) = name.strip_prefix('-') else { return Ok(None) };
    match flag(name) {
        Some(flag) => Ok(Some((flag, attached))),
        // Otherwise `-outptu` would be read as `-o utptu`.
        None if name.len() > 1 && !name.starts_with('D') && name.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            Err(bad_input!("-{name} is not one of Hadoop Streaming's flags; see `gleaner mapreduce --help`"))
        }
        None => Ok(None),
    }
}

/// Hadoop reads `A=1 B=2` as two variables. It would cut `A=two words` short, which nobody wants.
fn variables(text: &str) -> Vec<&str> {
    let pairs: Vec<&str> = text.split(' ').filter(|pair| !pair.is_empty()).collect();
    if pairs.iter().all(|pair| pair.contains('=')) { pairs } else { vec![text] }
}

/// A comma between braces belongs to a glob.
fn split_at_commas(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    list.split(move |letter| {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    })
}
