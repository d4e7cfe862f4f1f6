//! A directed graph in two flat arrays, and its strongly connected components.

use std::ops::Range;

/// Reading the edges this many times in order takes about as long as one depth-first search.
const SWEPT_EDGES_FACTOR: usize = 16;

/// Nodes are added in order, each with its edges. One that is only a target so far has none.
#[derive(Default)]
pub struct Graph {
    ends: Vec<usize>,
    targets: Vec<u32>,
}

pub struct Components {
    /// Each node's component.
    pub of: Vec<u32>,
    pub count: usize,
}

impl Graph {
    /// With the most that [`Self::components`] needs for it.
    pub const NODE_BYTES: usize = 32;
    pub const EDGE_BYTES: usize = size_of::<u32>();

    pub fn push_node(&mut self, targets: impl IntoIterator<Item = u32>) {
        self.targets.extend(targets);
        self.ends.push(self.targets.len());
    }

    pub fn node_count(&self) -> usize {
        self.ends.len()
    }

    pub fn edge_count(&self) -> usize {
        self.targets.len()
    }

    pub fn edges(&self, node: usize) -> Range<usize> {
        let Some(&end) = self.ends.get(node) else { return 0..0 };
        node.checked_sub(1).map_or(0, |previous| self.ends[previous])..end
    }

    pub fn targets(&self, node: usize) -> &[u32] {
        &self.targets[self.edges(node)]
    }

    /// Sweeps over the nodes in order, both ways in turn, which unlike a depth-first search stays in the cache.
    /// `false` may mean only that it gave up.
    pub fn quickly_shows_all_reach_the_first(&self) -> bool {
        let mut reaches = vec![false; self.node_count()];
        reaches[0] = true;
        let mut others: Vec<_> = (1..self.node_count() as u32).collect();
        let mut edges_swept = 0;
        while !others.is_empty() && edges_swept <= SWEPT_EDGES_FACTOR * self.edge_count() {
            let before = others.len();
            others.retain(|&node| {
                let targets = self.targets(node as usize);
                edges_swept += targets.len() + 1;
                reaches[node as usize] = targets.iter().any(|&target| reaches[target as usize]);
                !reaches[node as usize]
            });
            if others.len() == before {
                break;
            }
            others.reverse();
        }
        others.is_empty()
    }

    /// Tarjan's algorithm in Pearce's form, which keeps one number for each node: 0 before its visit, then the lowest
    /// rank that it is known to reach, and at last its component, counted down from the top so as to exceed any rank.
    pub fn components(&self, nodes: usize) -> Components {
        struct Visit {
            node: u32,
            rank: u32,
            edges_done: u32,
        }
        let mut low = vec![0; nodes];
        let (mut path, mut unassigned) = (Vec::new(), Vec::new());
        let (mut rank, mut component) = (0, u32::MAX);
        for root in 0..nodes as u32 {
            let mut entering = (low[root as usize] == 0).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    rank += 1;
                    low[node as usize] = rank;
                    path.push(Visit { node, rank, edges_done: 0 });
                }
                let Some(visit) = path.last_mut() else { break };
                let node = visit.node as usize;
                for &target in &self.targets(node)[visit.edges_done as usize..] {
                    if low[target as usize] == 0 {
                        entering = Some(target);
                        break;
                    }
                    low[node] = low[node].min(low[target as usize]);
                    visit.edges_done += 1;
                }
                if entering.is_some() {
                    continue;
                }
                if low[node] < visit.rank {
                    unassigned.push(visit.node);
                } else {
                    while let Some(member) = unassigned.pop_if(|member| low[*member as usize] >= visit.rank) {
                        low[member as usize] = component;
                    }
                    low[node] = component;
                    component -= 1;
                }
                path.pop();
            }
        }
        low.iter_mut().for_each(|number| *number = u32::MAX - *number);
        Components { of: low, count: (u32::MAX - component) as usize }
    }
}
