//! Our reader of byte lists agrees with the library that Zellij writes them with.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_plugin::byte_list;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn bytes_come_back_as_zellij_wrote_them(bytes in proptest::collection::vec(any::<u8>(), 0..20)) {
        let line = serde_json::to_string(&bytes).unwrap() + "\r\n";
        prop_assert_eq!(byte_list::parse(line.as_bytes()), bytes);
    }
}
