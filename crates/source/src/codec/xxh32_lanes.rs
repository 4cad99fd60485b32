//! XXH32 of several texts side by side. One text alone cannot fill a vector register, and takes four times as long.

pub const TEXTS: usize = 4;
/// The hash reads this many bytes at a time, a word for each of its lanes.
const STRIPE: usize = 16;
const LANES: usize = 4;
const PRIMES: [u32; 3] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d];

/// `texts` are of one length, end to end. `None` unless that is a whole number of stripes.
pub fn xxh32_of_each(texts: &[u8], seed: u32) -> Option<[u32; TEXTS]> {
    if texts.is_empty() || !texts.len().is_multiple_of(TEXTS * STRIPE) {
        return None;
    }
    let length = texts.len() / TEXTS;
    let start = [
        seed.wrapping_add(PRIMES[0]).wrapping_add(PRIMES[1]),
        seed.wrapping_add(PRIMES[1]),
        seed,
        seed.wrapping_sub(PRIMES[0]),
    ];
    let lanes = mix(
        std::array::from_fn(|lane| start[lane % LANES]),
        std::array::from_fn(|text| texts[text * length..][..length].as_chunks().0),
    );
    let (by_text, _) = lanes.as_chunks();
    Some(std::array::from_fn(|text| finish(by_text[text], length)))
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn mix(mut lanes: [u32; TEXTS * LANES], texts: [&[[u8; STRIPE]]; TEXTS]) -> [u32; TEXTS * LANES] {
    let [a, b, c, d] = texts;
    for (((a, b), c), d) in a.iter().zip(b).zip(c).zip(d) {
        let stripes = [*a, *b, *c, *d];
        for (lane, word) in lanes.iter_mut().zip(stripes.as_flattened().as_chunks().0) {
            let sum = lane.wrapping_add(u32::from_le_bytes(*word).wrapping_mul(PRIMES[1]));
            *lane = sum.rotate_left(13).wrapping_mul(PRIMES[0]);
        }
    }
    lanes
}

fn finish(lanes: [u32; LANES], length: usize) -> u32 {
    let turned = lanes.into_iter().zip([1, 7, 12, 18]);
    let mut hash = turned.fold(length as u32, |sum, (lane, by)| {
        sum.wrapping_add(lane.rotate_left(by))
    });
    hash = (hash ^ hash >> 15).wrapping_mul(PRIMES[1]);
    hash = (hash ^ hash >> 13).wrapping_mul(PRIMES[2]);
    hash ^ hash >> 16
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh32::xxh32;

    use super::*;

    #[test]
    fn each_hash_is_that_of_its_text_alone() {
        for (length, seed) in [(16, 0), (48, 7), (32 << 10, u32::MAX)] {
            let texts: Vec<_> = (0..TEXTS * length)
                .map(|at| (at * at / 3 % 251) as u8)
                .collect();
            let alone: Vec<_> = texts.chunks(length).map(|text| xxh32(text, seed)).collect();
            assert_eq!(xxh32_of_each(&texts, seed).unwrap(), *alone);
        }
    }

    #[test]
    fn texts_that_end_within_a_stripe_are_declined() {
        assert_eq!(xxh32_of_each(&[1; TEXTS * 20], 0), None);
        assert_eq!(xxh32_of_each(&[], 0), None);
    }
}
