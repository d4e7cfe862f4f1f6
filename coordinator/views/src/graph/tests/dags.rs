use super::*;

#[test]
fn eight_blocks_show_the_papers_dag_before_its_merges_are_made() {
    let run = Run::tournament(8, 2);
    let dag = run.dag();
    let widths: Vec<u64> = dag.bands.iter().skip(1).map(|band| band.tasks.planned).collect();
    assert_eq!((widths.len(), widths.iter().sum::<u64>(), widths.iter().max()), (10, 28, Some(&4)));
    assert_eq!((dag.tasks.len(), run.numbers(NodeState::Started)), (36, vec![1, 2]));
    let first_merge = dag.tasks.iter().find(|task| task.step == "merge").unwrap();
    assert_eq!((&first_merge.blocks[..], &first_merge.after[..], first_merge.tier), (&[1, 2][..], &[1, 2][..], 1));
}

#[test]
fn a_tournaments_states_and_edges_are_those_of_the_tasks_that_run() {
    for blocks in [1, 2, 5, 8, 20] {
        let (mut run, mut finished) = (Run::tournament(blocks, 3), Vec::new());
        while !run.leases.is_empty() {
            let running = sorted(run.leases.iter().map(|lease| Launch::number(lease.ticket.task)));
            assert_eq!(run.numbers(NodeState::Started), running);
            for task in run.dag().tasks.iter().filter(|task| running.contains(&task.number)) {
                assert!(task.after.iter().all(|source| finished.contains(source)), "{task:?} began too early");
            }
            finished.push(run.finish(1));
            assert_eq!(run.numbers(NodeState::Finished), sorted(finished.iter().copied()));
        }
        assert_eq!(finished.len(), run.dag().tasks.len());
    }
}

#[test]
fn a_failed_sort_shows_the_task_at_fault_and_cancels_the_rest() {
    let mut run = Run::tournament(4, 2);
    let (finished, failed) = (run.finish(1), run.fail());
    assert_eq!((run.numbers(NodeState::Finished), run.numbers(NodeState::Failed)), (vec![finished], vec![failed]));
    assert_eq!(run.numbers(NodeState::Cancelled).len(), 8);
}

#[test]
fn the_largest_tournament_is_summarised() {
    let mut run = Run::tournament(Tournament::BLOCKS_MAX.into(), 4);
    (0..10).for_each(|_| _ = run.finish(1));
    let (dag, mut all) = (run.dag(), StateCounts::default());
    dag.bands.iter().for_each(|band| all.add_all(&band.tasks));
    assert!(dag.tasks.is_empty() && dag.bands.len() <= 96);
    assert!(dag.bands.windows(2).all(|pair| pair[0].last_tier + 1 == pair[1].first_tier));
    assert_eq!((all.finished, all.started, all.planned + all.created), (10, 4, 524_800 - 14));
}

#[test]
fn auto_has_partitions_then_one_shuffle_then_sorts() {
    let partition = Some(Encoded::default());
    let plan = SampleSort { collation: collation(), buckets: 4, partition, buckets_of_one_key: Vec::new() };
    let mut run = Run::of(&Builtin::SampleSort(plan), 3, 2);
    assert_eq!(run.numbers(NodeState::Started), [1, 2]);
    (0..3).for_each(|_| _ = run.finish(4));
    let dag = run.dag();
    assert_eq!(dag.bands.iter().map(|band| band.step).collect::<Vec<_>>(), ["partition", "sort"]);
    assert!(dag.shuffled_chunks == Some(3) && dag.tasks.iter().all(|task| task.after.is_empty()));
    assert_eq!((run.numbers(NodeState::Finished), run.numbers(NodeState::Started)), (vec![1, 2, 3], vec![4, 5]));
}
