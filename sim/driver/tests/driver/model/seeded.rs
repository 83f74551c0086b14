use nearbank_driver::model::{Config, Model, Source, Weight};

use super::assert_refused;

#[test]
fn tiny_always_has_the_same_weights() {
    let model = Source::find("tiny").unwrap().load().unwrap();
    assert_eq!(model.config(), &Config::tiny());
    assert_eq!(model.tensor(Weight::Embedding).row(0)[..4], [0xbf99, 0xbf81, 0xbf70, 0x3fcf]);
    assert_eq!(model.tensor(Weight::Head).row(255)[76..], [0x3e1e, 0x3ea7, 0x3e29, 0xbe24]);
}

#[test]
fn odd_shapes_follow_the_config_and_the_seed() {
    let mut config = Config::tiny();
    (config.hidden, config.ffn, config.head_dim, config.tied) = (7, 3, 2, true);
    let [first, second] = [1, 2].map(|seed| Model::seeded(config.clone(), seed).unwrap());
    let down = first.tensor(Weight::Down(1));
    assert_eq!((down.rows(), down.columns()), (7, 3));
    assert_ne!(down.row(6), second.tensor(Weight::Down(1)).row(6));
    assert_eq!(first.tensor(Weight::Head).row(9), first.tensor(Weight::Embedding).row(9));
}

#[test]
fn impossible_shapes_are_refused() {
    let mut config = Config::tiny();
    (config.hidden, config.ffn) = (1 << 16, 1 << 18);
    assert_refused(Model::seeded(config.clone(), 0), "over the limit");
    config.kv_heads = 0;
    assert_refused(Model::seeded(config, 0), "num_key_value_heads is 0");
}
