//! Seeded random numbers.

use rand::SeedableRng;

/// 2^64 over the golden ratio, as in Fibonacci hashing. It spreads adjacent seeds over all 64 bits,
/// so that they do not collide with adjacent purposes.
const SEED_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// The generator behind every random choice. Its stream is the same on every platform.
pub type Random = rand_pcg::Pcg64Mcg;

/// The generator for one `purpose` under one seed, independent of those for other purposes.
pub fn random(seed: u64, purpose: u64) -> Random {
    Random::seed_from_u64(seed.wrapping_mul(SEED_MULTIPLIER) ^ purpose)
}
