//! Plans how a transition finds its tokens: splits its guard into groups, filters and joins.

use std::collections::{BTreeMap, BTreeSet};

use crate::expression::Expression;
use crate::net::Graph;
use crate::rule::{Choice, Group, Join, Single, Variable, Watcher};

/// Memory for one token, in B-trees that are half full.
const PLACE_ENTRY_BYTES: u64 = 80;
const SET_ENTRY_BYTES: u64 = 16;
const INDEX_ENTRY_BYTES: u64 = 64;

pub fn plan(variables: &[Variable], conjuncts: Vec<Expression>) -> Vec<Group> {
    let leaders = leaders(variables, &conjuncts);
    // The conjuncts that mention no variable are a group too, and come first.
    let mut groups: BTreeMap<Option<usize>, Group> = BTreeMap::new();
    for (variable, leader) in leaders.iter().enumerate() {
        let group = groups.entry(Some(*leader)).or_default();
        match variables[variable].weight {
            Some(_) => group.lists.push(variable),
            None => group.singles.push(Single { variable, ..Single::default() }),
        }
    }
    for conjunct in conjuncts {
        let used = conjunct.variables();
        let group = groups.entry(used.first().map(|variable| leaders[*variable])).or_default();
        match used.iter().any(|variable| variables[*variable].weight.is_some()) {
            true => group.list_conditions.push(conjunct),
            false => group.conditions.push(conjunct),
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(plan_searches);
    // Lists cost the most to gather, so they wait until the rest is found.
    groups.sort_by_key(|group| !group.lists.is_empty());
    groups
}

/// For each variable, the first variable of its group.
fn leaders(variables: &[Variable], conjuncts: &[Expression]) -> Vec<usize> {
    let mut leaders: Vec<_> = (0..variables.len()).collect();
    let neighbours = variables.iter().enumerate().map(|(index, variable)| {
        let mut tied = variable.weight.as_ref().map_or(BTreeSet::new(), Expression::variables);
        tied.insert(index);
        tied.extend(variables.iter().position(|other| other.place == variable.place));
        tied
    });
    for tied in neighbours.chain(conjuncts.iter().map(Expression::variables)) {
        let merged: BTreeSet<_> = tied.iter().map(|variable| leaders[*variable]).collect();
        let Some(&first) = merged.first() else { continue };
        leaders.iter_mut().filter(|leader| merged.contains(leader)).for_each(|leader| *leader = first);
    }
    leaders
}

fn plan_searches(group: &mut Group) {
    let variables: Vec<_> = group.singles.iter().map(|single| single.variable).collect();
    let only_single = |expression: &Expression| {
        let used = expression.variables();
        variables.iter().position(|variable| used.len() == 1 && used.contains(variable))
    };
    // For a single and its partner, the position of that join among the single's keys.
    let mut keys = BTreeMap::new();
    for condition in &group.conditions {
        if let Some(single) = only_single(condition) {
            group.singles[single].filters.push(condition.clone());
        } else if let Some([left, right]) = condition.sides_of_equality()
            && let Some((first, second)) = only_single(&left).zip(only_single(&right))
        {
            for (pair, side) in [((first, second), left), ((second, first), right)] {
                let own = &mut group.singles[pair.0].keys;
                let key = *keys.entry(pair).or_insert(own.len());
                own.resize_with(own.len().max(key + 1), Vec::new);
                own[key].push(side);
            }
        }
    }
    for (first, single) in group.singles.iter_mut().enumerate() {
        single.plan = order_of_choices(first, variables.len(), &keys);
    }
}

/// Joined variables come as early as they can, since an index narrows their candidates.
fn order_of_choices(first: usize, singles: usize, keys: &BTreeMap<(usize, usize), usize>) -> Vec<Choice> {
    let mut plan = vec![Choice { single: first, join: None }];
    let mut left: BTreeSet<_> = (0..singles).filter(|single| *single != first).collect();
    let mut earlier_choice = 0;
    loop {
        let Some(earlier) = plan.get(earlier_choice).map(|choice| choice.single) else {
            let Some(single) = left.pop_first() else { return plan };
            plan.push(Choice { single, join: None });
            continue;
        };
        for (&(_, single), &earlier_key) in keys.range((earlier, 0)..(earlier + 1, 0)) {
            if left.remove(&single) {
                plan.push(Choice {
                    single,
                    join: Some(Join { key: keys[&(single, earlier)], earlier_choice, earlier_key }),
                });
            }
        }
        earlier_choice += 1;
    }
}

/// Tells each place which variables draw on it.
pub fn watch_places(graph: &mut Graph) {
    graph.places.iter_mut().for_each(|place| place.token_bytes = PLACE_ENTRY_BYTES);
    for (transition, live) in graph.transitions.iter().enumerate().filter(|(_, it)| it.why_dropped.is_none()) {
        for (index, group) in live.rule.groups.iter().enumerate() {
            let mut watch = |variable: usize, single: Option<usize>, indexes: usize| {
                let Variable { place, is_read, .. } = live.rule.variables[variable];
                let inspects_oldest = single.is_none() && !group.list_conditions.is_empty();
                let place = &mut graph.places[place];
                place.watchers.push(Watcher { transition, group: index, single, is_read, inspects_oldest });
                place.token_bytes += SET_ENTRY_BYTES + INDEX_ENTRY_BYTES * indexes as u64;
            };
            for (position, single) in group.singles.iter().enumerate() {
                watch(single.variable, Some(position), single.keys.len() + group.lists.len());
            }
            group.lists.iter().for_each(|list| watch(*list, None, 0));
        }
    }
}
