//! The unit of data that the host and the cells hold.

/// Sixteen BF16 bit patterns: one word of a bank or a buffer.
pub type Word = [u16; nearbank_circuits::float::LANES];

/// A word as the 32-bit pieces that a port carries.
pub fn to_port_words(word: &Word) -> [u32; 8] {
    std::array::from_fn(|pair| u32::from(word[2 * pair]) | u32::from(word[2 * pair + 1]) << 16)
}

/// The inverse of [`to_port_words`].
pub fn from_port_words(pieces: impl IntoIterator<Item = u32>) -> Word {
    let mut word = Word::default();
    for (pair, piece) in word.chunks_exact_mut(2).zip(pieces) {
        pair.copy_from_slice(&[piece as u16, (piece >> 16) as u16]);
    }
    word
}
