//! As much of the shell's grammar as the docs use.

/// Joins continued lines, and drops those that are empty or only a comment.
pub fn commands<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let text = lines.into_iter().map(str::trim).collect::<Vec<_>>().join("\n").replace("\\\n", "");
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

/// The words of each call of `program`, also behind `sudo` or `salloc`, in a pipeline, or in `$(...)`.
pub fn calls_of(program: &str, line: &str) -> Vec<Vec<String>> {
    if let Some((before, rest)) = line.rsplit_once("$(")
        && let Some((inner, after)) = rest.split_once(')')
    {
        return [calls_of(program, inner), calls_of(program, &format!("{before}1{after}"))].concat();
    }
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is open in: {line}"));
    let calls = words.split(|word| ["|", "||", "&", "&&", ";"].contains(&word.as_str()));
    calls.filter_map(|call| call_of(program, call)).collect()
}

fn call_of(program: &str, words: &[String]) -> Option<Vec<String>> {
    let is_program = |word: &String| word.rsplit('/').next() == Some(program);
    let start = match words.iter().position(|word| !word.contains('='))? {
        first if is_program(&words[first]) => first,
        // `cargo run --bin gleaner -- ARGUMENTS`
        first if words[first] == "cargo" => {
            let start = words.windows(2).position(|pair| pair == [program, "--"])?;
            return call_of(program, &[&words[start..=start], &words[start + 2..]].concat());
        }
        first
            if ["sudo", "salloc", "srun", "sbatch", "ssh", "exec", "time", "env"].contains(&words[first].as_str()) =>
        {
            // In `sudo -u gleaner`, it is a user.
            (first + 1..words.len())
                .find(|&at| is_program(&words[at]) && !["-u", "install"].contains(&&*words[at - 1]))?
        }
        _ => return None,
    };
    let is_redirection = |word: &str| word.trim_start_matches('2').starts_with(['<', '>']);
    // The parsers would read it from the environment.
    let invite = words[..start].iter().filter_map(|word| word.strip_prefix("GLEANER_INVITE="));
    let given = words[start..].iter().map(String::as_str).take_while(|word| !is_redirection(word));
    Some(given.chain(invite).map(String::from).collect())
}
