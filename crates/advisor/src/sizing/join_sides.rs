//! The two sides of a join that shuffles both.

use facts::plan::nodes::Node;
use facts::plan::operators::Partitioning;
use facts::queries::JoinType;
use model::OperatorKind;

use crate::prelude::*;

const BROADCASTS_IN_A_HEAP: f64 = 20.0;

/// What the driver and each executor can hold with ease. `None` where the log gives neither heap.
pub fn largest_broadcast(cx: &Context) -> Option<Bytes> {
    let heaps = [cx.memory.heap, cx.settings.bytes(keys::DRIVER_MEMORY)];
    Some(
        heaps
            .into_iter()
            .flatten()
            .min()?
            .times(1.0 / BROADCASTS_IN_A_HEAP),
    )
}

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub input: Node<'a>,
    pub exchange: Node<'a>,
    /// Before compression.
    pub size: Bytes,
}

impl<'a> Side<'a> {
    /// `None` unless it was shuffled for the join alone.
    pub fn of(input: Node<'a>) -> Option<Self> {
        let exchange = shuffle_below(input)?;
        if Partitioning::of(&exchange)?.is_repartition {
            return None;
        }
        Some(Self {
            input,
            exchange,
            size: exchange.data_size()?,
        })
    }

    pub fn sort(self) -> Option<Node<'a>> {
        let mut above_shuffle = self
            .input
            .chain()
            .take_while(|node| node.at != self.exchange.at);
        above_shuffle.find(|node| node.kind() == OperatorKind::Sort)
    }
}

pub fn is_shuffled_join(node: Node) -> bool {
    matches!(node.kind(), OperatorKind::Join(strategy) if strategy.shuffles_both_sides())
}

/// Each side that the join type lets Spark hold in a hash table, with the other.
pub fn buildable(join: Node<'_>) -> Option<impl Iterator<Item = (Side<'_>, Side<'_>)>> {
    is_shuffled_join(join).then(|| shuffled_for(join))?
}

/// The same, also for a join that AQE turned into a broadcast once both sides were shuffled.
pub fn shuffled_for(join: Node<'_>) -> Option<impl Iterator<Item = (Side<'_>, Side<'_>)>> {
    if !matches!(join.kind(), OperatorKind::Join(_)) {
        return None;
    }
    let mut inputs = join.children();
    let (left, right) = (Side::of(inputs.next()?)?, Side::of(inputs.next()?)?);
    let choices = match JoinType::of(&join) {
        JoinType::Inner => vec![(right, left), (left, right)],
        JoinType::LeftOuter | JoinType::LeftSemi | JoinType::LeftAnti => vec![(right, left)],
        JoinType::RightOuter => vec![(left, right)],
        JoinType::FullOuter => Vec::new(),
    };
    Some(choices.into_iter())
}

pub fn shuffle_below(input: Node<'_>) -> Option<Node<'_>> {
    use OperatorKind::{Broadcast, Reused, Shuffle, ShuffleOrigin, ShuffleRead, Sort, Wrapper};
    let is_between = |node: &Node| {
        matches!(
            node.kind(),
            Wrapper | Sort | Broadcast | ShuffleRead | ShuffleOrigin | Reused
        )
    };
    input
        .chain()
        .find(|node| !is_between(node))
        .filter(|node| node.kind() == Shuffle)
}
