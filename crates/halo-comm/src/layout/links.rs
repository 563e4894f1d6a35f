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
    pub(crate) len: usize,
    /// The items are in one of these two: the second if they lie in long runs.
    pub(crate) singles: Vec<u32>,
    pub(crate) runs: Vec<Range<usize>>,
}

impl Links {
    pub(super) fn new(links: impl IntoIterator<Item = Link>) -> Self {
        let links = Vec::from_iter(links.into_iter().filter(|link| link.len > 0));
        let (mut least, mut end) = (u32::MAX, 0);
        for link in &links {
            let corners = link.runs.iter().flat_map(|run| [run.start as u32, run.end as u32 - 1]);
            (least, end) = (link.singles.iter().copied().chain(corners))
                .fold((least, end), |(least, end), item| (least.min(item), end.max(item + 1)));
        }
        let len = links.iter().map(|link| link.len).sum();
        Self { links, span: least.min(end) as usize..end as usize, len }
    }

    pub(super) fn of_lists(lists: Lists) -> Self {
        Self::new(lists.into_iter().map(|(rank, items)| Link::of_items(rank, items)))
    }

    /// The number of the link with a rank.
    pub(crate) fn position(&self, rank: usize) -> Option<usize> {
        self.links.binary_search_by_key(&rank, |link| link.rank).ok()
    }

    /// Whether the items lie in long runs, taking all links together.
    pub(crate) fn has_long_runs(&self) -> bool {
        let runs = self.links.iter().map(|link| link.singles.len() + link.runs.len());
        runs.sum::<usize>() * LONG_RUN <= self.len
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = usize> {
        self.links.iter().flat_map(Link::items)
    }
}

impl Link {
    fn of_items(rank: usize, items: Vec<u32>) -> Self {
        let breaks = items.array_windows().filter(|&&[a, b]| a + 1 != b).count();
        if (1 + breaks) * LONG_RUN > items.len() {
            return Self { rank, len: items.len(), singles: items, runs: Vec::new() };
        }
        let runs = items.chunk_by(|&a, &b| a + 1 == b);
        Self::of_runs(rank, runs.map(|run| run[0] as usize..run[0] as usize + run.len()).collect())
    }

    /// No run is empty.
    pub(super) fn of_runs(rank: usize, runs: Vec<Range<usize>>) -> Self {
        let len = runs.iter().map(Range::len).sum();
        if runs.len() * LONG_RUN <= len {
            return Self { rank, len, singles: Vec::new(), runs };
        }
        let singles = runs.into_iter().flatten().map(|item| item as u32).collect();
        Self { rank, len, singles, runs: Vec::new() }
    }

    /// In the order of a message.
    #[inline]
    pub(crate) fn items(&self) -> impl Iterator<Item = usize> {
        self.singles.iter().map(|&item| item as usize).chain(self.runs.iter().cloned().flatten())
    }
}
