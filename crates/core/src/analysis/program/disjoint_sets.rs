//! Union-find.

/// A partition of the integers `0..count`.
#[derive(Clone, Debug)]
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    /// Creates `count` singleton sets.
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The representative of the set that contains `member`, which is its minimum.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Merges the sets that contain `a` and `b`.
    pub fn union(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// The members of each set, in ascending order.
    pub fn collect_groups(&mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|member| groups[self.find(member)].push(member));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
