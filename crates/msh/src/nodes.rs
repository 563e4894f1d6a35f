//! Collects nodes and finds them by tag.

use crate::cursor::Cursor;
use crate::error::Error;

struct Node {
    tag: u64,
    point: [f64; 3],
    offset: usize,
}

/// The nodes in the file's order.
#[derive(Default)]
pub(crate) struct Nodes(Vec<Node>);

impl Nodes {
    /// Reads the coordinates of node `tag`.
    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor, tag: u64) -> Result<(), Error> {
        let point = [
            cursor.real("an x coordinate")?,
            cursor.real("a y coordinate")?,
            cursor.real("a z coordinate")?,
        ];
        if !point.iter().all(|x| x.is_finite()) {
            return Err(Error::NonFiniteNode { at: cursor.location(), node: tag, point });
        }
        self.0.push(Node { tag, point, offset: cursor.offset() });
        Ok(())
    }

    /// Orders the nodes by tag. A node may be given again, as joined partitions do, but not moved.
    pub fn into_table(mut self, cursor: &Cursor) -> Result<NodeTable, Error> {
        self.0.sort_unstable_by_key(|node| (node.tag, node.offset));
        let conflict = |[a, b]: &&[Node; 2]| a.tag == b.tag && a.point != b.point;
        if let Some([first, second]) = self.0.array_windows().find(conflict) {
            return Err(Error::ConflictingNode {
                at: cursor.locate(second.offset, Some("$Nodes")),
                node: second.tag,
                first: first.point,
                second: second.point,
            });
        }
        self.0.dedup_by_key(|node| node.tag);
        let count = self.0.len();
        if u32::try_from(count).is_err() {
            return Err(Error::TooManyNodes { count });
        }
        let (tags, points) = self.0.iter().map(|node| (node.tag, node.point)).unzip();
        Ok(NodeTable { tags, points })
    }
}

/// At most `u32::MAX` distinct nodes, in ascending order of tag.
pub(crate) struct NodeTable {
    tags: Vec<u64>,
    pub points: Vec<[f64; 3]>,
}

impl NodeTable {
    #[inline]
    pub fn index(&self, tag: u64) -> Option<u32> {
        let (first, last) = (*self.tags.first()?, *self.tags.last()?);
        // Most files number their nodes without gaps, and need no search.
        if last - first == self.tags.len() as u64 - 1 {
            return (first..=last).contains(&tag).then(|| (tag - first) as u32);
        }
        self.tags.binary_search(&tag).ok().map(|index| index as u32)
    }

    /// Returns the points that `cells` uses, and renumbers `cells` to match.
    pub fn into_used(self, cells: &mut [u32]) -> Vec<[f64; 3]> {
        let mut used = vec![false; self.points.len()];
        for &index in &*cells {
            used[index as usize] = true;
        }
        let mut points = Vec::new();
        let mut renumbered = Vec::with_capacity(used.len());
        for (point, used) in self.points.into_iter().zip(used) {
            renumbered.push(points.len() as u32);
            points.extend(used.then_some(point));
        }
        for index in cells {
            *index = renumbered[*index as usize];
        }
        points
    }
}
