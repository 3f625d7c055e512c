//! A plugin is given each message as a JSON list of its bytes, such as `[8,120]`.

/// Every sidebar reads every message, in an interpreter. With ten tabs, `serde_json` would add
/// about 2 ms to each event's way to the screen.
pub fn parse(list: &[u8]) -> Vec<u8> {
    let numbers = list.trim_ascii_end().strip_prefix(b"[").filter(|rest| rest != b"]");
    let mut bytes = Vec::with_capacity(list.len() / 2);
    let mut number = 0_u8;
    for &character in numbers.unwrap_or_default() {
        if character.is_ascii_digit() {
            number = number.wrapping_mul(10).wrapping_add(character - b'0');
        } else {
            bytes.push(std::mem::take(&mut number));
        }
    }
    bytes
}
