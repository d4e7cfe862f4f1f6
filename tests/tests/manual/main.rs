//! Runs the commands of the README and the docs, each page in namespaces of its own, where ports and `/srv` are free.
//! The programs' unit tests parse every command, also those that `script.rs` says cannot run here.

mod generated;
mod inputs;
mod script;
mod stage;

use gleaner_manual_checks::{Page, pages};
use script::{BEFORE, MEANS, NOT_RUN, WITHOUT_A_GRID};
use stage::Stage;
use std::thread;

const PAGES_AT_ONCE: usize = 3;

#[test]
fn every_command_in_the_docs_succeeds() {
    let mut failed = Vec::new();
    for batch in pages().chunks(PAGES_AT_ONCE) {
        thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|page| (&page.name, scope.spawn(|| follow(page)))).collect();
            failed.extend(threads.into_iter().filter_map(|(name, thread)| thread.join().err().map(|_| name.clone())));
        });
    }
    assert!(failed.is_empty(), "a command failed in {failed:?}; mend it, or say in script.rs what it needs");
}

#[test]
fn the_script_speaks_only_of_what_the_docs_have() {
    let commands: Vec<_> = pages().into_iter().flat_map(|page| page.commands).collect();
    let parts = NOT_RUN.iter().chain(MEANS).map(|(part, _)| part).chain(BEFORE.iter().map(|(part, _)| part));
    let stale: Vec<_> = parts.filter(|part| !commands.iter().any(|command| command.contains(**part))).collect();
    assert!(stale.is_empty(), "no command has {stale:?}");
}

fn follow(page: &Page) {
    let mut stage = None;
    for written in &page.commands {
        if let Some((_, reason)) = NOT_RUN.iter().find(|(part, _)| written.contains(part)) {
            println!("{}: not run, since {reason}: {written}", page.name);
            continue;
        }
        let stage = stage.get_or_insert_with(|| Stage::new(!WITHOUT_A_GRID.contains(&page.name.as_str())));
        let needs = BEFORE.iter().filter(|(part, _)| written.contains(part));
        needs.flat_map(|(_, lines)| *lines).for_each(|line| stage.run(line));
        stage.run(&MEANS.iter().fold(written.clone(), |line, (part, meaning)| line.replace(part, meaning)));
        println!("{}: ran: {written}", page.name);
    }
    if let Some(mut stage) = stage {
        stage.assert_servers_live();
    }
}
