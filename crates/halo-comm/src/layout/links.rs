//! The items that a rank has in common with each neighbour.

use std::ops::Range;

/// Runs of this mean length are quicker to copy whole than item by item.
const LONG_RUN: usize = 16;

/// By neighbour, in the order of their ranks, some items in the order of a message.
pub(crate) type Lists = Vec<(usize, Vec<u32>)>;

/// One side of a layout's messages: the owned items that have copies, or the copies.
pub(crate) struct Links {
    pub(crate) links: Vec<Link>,
    /// The least range that holds all the items.
    pub(crate) span: Range<usize>,
    /// The items of all links together.
    pub(crate) len: usize,
}

pub(crate) struct Link {
    pub(crate) rank: usize,
    pub(crate) items: Vec<u32>,
    /// The same items, if they lie in long runs.
    pub(crate) runs: Option<Vec<Range<usize>>>,
}

impl Links {
    pub(super) fn new(lists: Lists) -> Self {
        let links: Vec<_> =
            lists.into_iter().filter(|(_, items)| !items.is_empty()).map(Link::new).collect();
        let ends = |(least, most): (u32, u32), &item: &u32| (least.min(item), most.max(item + 1));
        let (least, end) =
            links.iter().fold((u32::MAX, 0), |so_far, link| link.items.iter().fold(so_far, ends));
        let len = links.iter().map(|link| link.items.len()).sum();
        Self { links, span: least.min(end) as usize..end as usize, len }
    }

    /// The number of the link with a rank.
    pub(crate) fn position(&self, rank: usize) -> Option<usize> {
        self.links.binary_search_by_key(&rank, |link| link.rank).ok()
    }

    /// Whether the items lie in long runs, taking all links together.
    pub(crate) fn has_long_runs(&self) -> bool {
        let runs = |link: &Link| link.runs.as_ref().map_or(link.items.len(), Vec::len);
        self.links.iter().map(runs).sum::<usize>() * LONG_RUN <= self.len
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = usize> {
        self.links.iter().flat_map(|link| &link.items).map(|&item| item as usize)
    }
}

impl Link {
    fn new((rank, items): (usize, Vec<u32>)) -> Self {
        let count = 1 + items.iter().zip(&items[1..]).filter(|&(&a, &b)| a + 1 != b).count();
        let runs = items
            .chunk_by(|&a, &b| a + 1 == b)
            .map(|run| run[0] as usize..run[0] as usize + run.len());
        Self { rank, runs: (count * LONG_RUN <= items.len()).then(|| runs.collect()), items }
    }
}
