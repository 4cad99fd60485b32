//! The general way to read a task's line: serde_json finds each value, and the table of fields places it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr3_iter};
use serde_json::value::RawValue;

use super::fields::{self, Fields, Slot, TEXTS};
use crate::json::{self, Key, Members, Str, Whole, key};

/// Long lists that repeat the task's metrics.
static SKIPPED_LISTS: [&Key; 2] = [key!("Accumulables"), key!("Updated Blocks")];
const DEEPEST_SECTION: usize = 3;

/// One value of a line.
pub struct Leaf {
    pub slot: Slot,
    pub span: Range<usize>,
    pub is_skipped_list: bool,
}

pub struct Leaves {
    /// The line, without the contents of its skipped lists.
    pub text: String,
    pub leaves: Vec<Leaf>,
    texts: [Vec<u8>; TEXTS],
    numbers: Fields<'static>,
    /// False when a key comes twice, or the line had to be altered in order to read it.
    pub is_regular: bool,
}

/// The length of the list that `text` starts with, by its brackets alone. `None` if it has zeros, which a crash leaves.
#[inline]
pub fn list_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"[")?;
    if inside.first() == Some(&b']') {
        return Some(2);
    }
    let mut depth = 0usize;
    for at in memchr3_iter(b'[', b']', b'\n', inside) {
        match inside[at] {
            b'[' => depth += 1,
            b']' if depth == 0 => return memchr(0, &inside[..at]).is_none().then_some(at + 2),
            b']' => depth -= 1,
            _ => break,
        }
    }
    None
}

/// The line with its skipped lists emptied, and where they now start.
fn without_lists(mut rest: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut kept, mut starts) = (Vec::new(), Vec::new());
    while let Some(value) = SKIPPED_LISTS
        .iter()
        .filter_map(|key| json::after_key(rest, key))
        .max_by_key(|value| value.len())
    {
        kept.extend_from_slice(&rest[..rest.len() - value.len()]);
        rest = value;
        if let Some(length) = list_length(value) {
            starts.push(kept.len());
            kept.extend_from_slice(b"[]");
            rest = &value[length..];
        }
    }
    kept.extend_from_slice(rest);
    (kept, starts)
}

impl Leaves {
    pub fn parse(line: &[u8]) -> json::Result<Self> {
        let (emptied, lists) = without_lists(line);
        // A lone bracket in an accumulator's name misleads the count of brackets.
        Self::parse_text(&emptied, &lists).or_else(|_| {
            Self::parse_text(line, &[]).map(|leaves| Self {
                is_regular: false,
                ..leaves
            })
        })
    }

    fn parse_text(line: &[u8], lists: &[usize]) -> json::Result<Self> {
        let text = json::decode(line);
        let mut parsed = Self {
            text: String::new(),
            leaves: Vec::new(),
            texts: Default::default(),
            numbers: Fields::EMPTY,
            is_regular: matches!(text, Cow::Borrowed(_)),
        };
        parsed.walk(&text, &text, b"", 0)?;
        for leaf in &mut parsed.leaves {
            leaf.is_skipped_list = lists.binary_search(&leaf.span.start).is_ok();
        }
        Ok(Self {
            text: text.into_owned(),
            ..parsed
        })
    }

    fn walk(&mut self, line: &str, object: &str, section: &[u8], depth: usize) -> json::Result<()> {
        for (key, value) in serde_json::from_str::<Members<&RawValue>>(object)?.0 {
            let (slot, value) = (fields::slot(section, &key), value.get());
            if slot == Slot::Unused
                && value.starts_with('{')
                && depth < DEEPEST_SECTION
                && !key.is_empty()
            {
                self.walk(line, value, &key, depth + 1)?;
                continue;
            }
            self.store(slot, value)?;
            let start = value.as_ptr().addr() - line.as_ptr().addr();
            self.leaves.push(Leaf {
                slot,
                span: start..start + value.len(),
                is_skipped_list: false,
            });
        }
        Ok(())
    }

    fn store(&mut self, slot: Slot, value: &str) -> json::Result<()> {
        if matches!(slot, Slot::Number(_) | Slot::Text(_))
            && self.leaves.iter().any(|leaf| leaf.slot == slot)
        {
            self.is_regular = false;
        }
        match slot {
            Slot::Number(number) if value != "null" => {
                self.numbers.present |= 1 << number;
                self.numbers.numbers[number] = match value {
                    "false" => 0,
                    "true" => 1,
                    "-1" if number == fields::STAGE_ATTEMPT => super::NO_ATTEMPT.into(),
                    _ => serde_json::from_str::<Whole>(value)?.0,
                };
            }
            Slot::Text(text) if value != "null" => {
                self.texts[text] = serde_json::from_str::<Str>(value)?.to_vec()
            }
            _ => {}
        }
        Ok(())
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields {
            texts: self.texts.each_ref().map(Vec::as_slice),
            ..self.numbers
        }
    }

    pub fn value(&self, leaf: &Leaf) -> &[u8] {
        &self.text.as_bytes()[leaf.span.clone()]
    }
}
